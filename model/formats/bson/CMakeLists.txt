add_layer(bson_format
    SOURCES
        bson_format.cpp bson_format.h
        census.cpp census.h
        completion.cpp completion.h
        elements.h
        field_names.cpp field_names.h
        parser.cpp parser.h
        raiser.cpp raiser.h
        walk.h
        writer.cpp writer.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::compression ckpt::julia_meaning ckpt::pickle
)
