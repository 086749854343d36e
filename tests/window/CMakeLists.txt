add_layer(window_test_support
    SOURCES support/widgets.cpp support/widgets.h
    PUBLIC ckpt::test_support ckpt::theme
)
