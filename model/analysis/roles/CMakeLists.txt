add_layer(roles
    SOURCES
        roles.cpp roles.h
    PUBLIC ckpt::core
)
