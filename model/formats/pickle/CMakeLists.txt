add_layer(pickle_format
    SOURCES pickle_format.cpp pickle_format.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::mxnet_format ckpt::pytorch_format
)
