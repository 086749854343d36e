add_qt_test(zip USES ckpt::compression ckpt::zip)
