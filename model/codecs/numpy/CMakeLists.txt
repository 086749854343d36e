add_layer(numpy
    SOURCES
        element_type.cpp element_type.h
        text_array.cpp text_array.h
    PUBLIC ckpt::core
)
