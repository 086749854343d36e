add_layer(test_support
    SOURCES
        checkpoints.cpp checkpoints.h
        files.cpp files.h
    PUBLIC ckpt::formats Qt6::Test
)
