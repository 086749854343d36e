find_package(hwy CONFIG REQUIRED)

add_qt_test(difference USES ckpt::compare hwy::hwy)
add_qt_test(comparison USES ckpt::comparison_report ckpt::report_common)
add_qt_test(inspection USES ckpt::inspect)
