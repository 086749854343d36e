add_layer(window_test_support
    SOURCES support/widgets.cpp support/widgets.h
    PUBLIC ckpt::test_support ckpt::theme
)

add_layer(window_driver
    SOURCES support/window_driver.cpp support/window_driver.h
    PUBLIC ckpt::browser ckpt::window_test_support
)

add_qt_test(window USES ckpt::window_driver)
add_qt_test(window_access USES ckpt::test_trainer ckpt::window_driver)
add_qt_test(window_export USES ckpt::window_driver)
add_qt_test(window_gpu USES ckpt::window_driver)
add_dependencies(tst_window_gpu fake-gpu-worker)
add_qt_test(window_run USES ckpt::plots ckpt::test_trainer ckpt::window_driver)
add_qt_test(window_inspect USES ckpt::window_driver)
add_qt_test(window_compare USES ckpt::window_driver)
