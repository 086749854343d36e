add_layer(comparison_report
    SOURCES
        comparison_csv.cpp
        comparison_html.cpp
        comparison_json.cpp
        comparison_report.h
        comparison_text.cpp
    PUBLIC ckpt::compare
    PRIVATE ckpt::report_common fmt::fmt
)
