add_layer(check_report
    SOURCES
        check_json.cpp
        check_report.h
        check_text.cpp
    PUBLIC ckpt::report_common ckpt::scan
    PRIVATE ckpt::export fmt::fmt
)
