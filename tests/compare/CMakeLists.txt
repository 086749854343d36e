add_qt_test(difference USES ckpt::analysis hwy::hwy)
add_qt_test(comparison USES ckpt::reports)
add_qt_test(inspection USES ckpt::analysis)
