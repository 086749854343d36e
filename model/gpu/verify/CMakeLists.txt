add_layer(gpu
    SOURCES
        verification.cpp verification.h
        verify.cpp verify.h
    PUBLIC ckpt::gpu_client ckpt::scan
)
