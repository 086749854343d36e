add_layer(items_file
    SOURCES open_file.cpp open_file.h
    PUBLIC ckpt::items_common
)
