add_layer(gpu_report
    SOURCES
        gpu_json.cpp
        gpu_report.h
        gpu_text.cpp
    PUBLIC ckpt::gpu ckpt::report_common
    PRIVATE fmt::fmt
)
