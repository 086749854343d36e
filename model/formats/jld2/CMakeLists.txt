add_layer(jld2_format
    SOURCES
        assembler.cpp assembler.h
        census.cpp census.h
        completion.cpp completion.h
        datasets.cpp
        datatype.cpp datatype.h
        decoder.cpp decoder.h
        encodings.cpp encodings.h
        jld2_format.cpp jld2_format.h
        lookup3.cpp lookup3.h
        messages.cpp messages.h
        object_header.cpp object_header.h
        reader.cpp reader.h
        records.cpp records.h
        scalars.cpp scalars.h
        stored_values.cpp stored_values.h
        type_table.cpp type_table.h
        writer.cpp writer.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::compression ckpt::julia_meaning
)
