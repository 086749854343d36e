add_layer(pickle_format
    SOURCES
        completion.cpp completion.h
        pickle_format.cpp pickle_format.h
    PUBLIC ckpt::format_contract
    PRIVATE ckpt::mxnet_format ckpt::pytorch_format
)
