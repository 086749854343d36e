add_layer(numpy_format
    SOURCES
        array_header.cpp array_header.h
        completion.cpp
        numpy_format.cpp numpy_format.h
        reader.cpp
        writer.cpp
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::compression ckpt::numpy ckpt::pickle ckpt::pickle_format ckpt::zip
)
