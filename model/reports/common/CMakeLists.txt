add_layer(report_common
    SOURCES
        json_writer.cpp json_writer.h
        text_layout.cpp text_layout.h
    PUBLIC ckpt::core
    PRIVATE fmt::fmt
)
