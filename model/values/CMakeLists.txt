add_layer(values
    SOURCES
        element.cpp element.h
        indices.cpp indices.h
        sparse_source.cpp sparse_source.h
        strided_array.cpp strided_array.h
        tensor_reader.cpp tensor_reader.h
        transpose.cpp transpose.h
    PUBLIC ckpt::core
)
