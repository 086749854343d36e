add_layer(pickle
    SOURCES
        census.cpp census.h
        graph.cpp graph.h
        instructions.cpp instructions.h
        number_list.cpp number_list.h
        object.cpp object.h
        opcodes.h
        operands.cpp operands.h
        reader.cpp reader.h
        require.h
        salvage.cpp salvage.h
        splice.cpp splice.h
        stack.h
        transcoding.cpp transcoding.h
        writer.cpp writer.h
    PUBLIC ckpt::core
)
