add_layer(gpu_protocol
    SOURCES
        device.cpp device.h
        messages.cpp messages.h
        staging.h
    PUBLIC ckpt::gpu_digest
)
