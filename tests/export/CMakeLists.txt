add_qt_test(export USES ckpt::export)
add_qt_test(export_faults USES ckpt::export)
add_qt_test(rescue USES ckpt::export)
add_qt_test(round_trip USES ckpt::export)
