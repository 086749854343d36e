add_layer(hdf5_protocol
    SOURCES
        messages.h
        wire.cpp wire.h
    PUBLIC ckpt::core
)
