add_layer(pickle
    SOURCES
        graph.cpp graph.h
        object.cpp object.h
        opcodes.h
        reader.cpp reader.h
        salvage.cpp salvage.h
        splice.cpp splice.h
        transcoding.cpp transcoding.h
        writer.cpp writer.h
    PUBLIC ckpt::core
)
