add_layer(gpu_view
    SOURCES gpu_selector.cpp gpu_selector.h
    PUBLIC ckpt::items_gpu ckpt::theme
)
