add_layer(jld2_format
    SOURCES
        datasets.cpp
        datatype.cpp datatype.h
        decoder.cpp decoder.h
        encodings.cpp encodings.h
        jld2_format.cpp jld2_format.h
        lookup3.cpp lookup3.h
        reader.cpp reader.h
        records.cpp records.h
        stored_values.cpp stored_values.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::compression ckpt::julia_meaning
)
