add_layer(numpy
    SOURCES element_type.cpp element_type.h
    PUBLIC ckpt::core
)
