add_qt_test(windows USES ckpt::export ckpt::remote)
add_dependencies(tst_windows checkpoint-cli)
