add_qt_test(difference THREADED USES ckpt::analysis hwy::hwy)
add_qt_test(comparison USES ckpt::reports)
add_qt_test(inspection THREADED USES ckpt::analysis)
add_qt_test(layers USES ckpt::analysis)
