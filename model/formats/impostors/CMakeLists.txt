add_layer(impostors
    SOURCES
        clues.cpp clues.h
        foreign_formats.cpp
        impostors.cpp impostors.h
        mangling.cpp
        texts.cpp
        wrappers.cpp
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::compression ckpt::zip fmt::fmt
)
