find_package(hwy CONFIG REQUIRED)

add_qt_test(core)
add_qt_test(values USES ckpt::compression)
add_qt_test(statistics USES ckpt::statistics hwy::hwy)
add_qt_test(scan USES ckpt::scan ckpt::compression)
add_qt_test(document USES ckpt::document)
