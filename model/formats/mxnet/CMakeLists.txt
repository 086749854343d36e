add_layer(mxnet_format
    SOURCES
        mxnet_format.cpp mxnet_format.h
        mxnet_library.cpp mxnet_library.h
        ndarray.cpp ndarray.h
    PUBLIC ckpt::python_objects
)
