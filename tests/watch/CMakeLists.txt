add_layer(test_trainer PCH qt_test FILES trainer.* PUBLIC ckpt::test_support)

add_qt_test(watch USES ckpt::test_trainer)
add_dependencies(tst_watch checkpoint-cli)
add_qt_test(run USES ckpt::test_trainer ckpt::watch)
