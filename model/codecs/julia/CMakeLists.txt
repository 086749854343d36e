add_layer(julia_values
    SOURCES
        declared_types.cpp declared_types.h
        graph.cpp graph.h
        types.cpp types.h
    PUBLIC ckpt::core
)
