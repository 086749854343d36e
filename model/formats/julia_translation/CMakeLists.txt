# Between JLD2 and BSON an export keeps Julia's own values, structs included.
add_layer(julia_translation
    SOURCES
        to_bson.cpp
        to_jld2.cpp
        translation.h
        translator.cpp translator.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::bson_format ckpt::jld2_format ckpt::julia_meaning fmt::fmt
)
