add_layer(items_gpu
    SOURCES
        device_list.cpp device_list.h
        verify_task.cpp verify_task.h
    PUBLIC ckpt::gpu ckpt::items_tree
)
