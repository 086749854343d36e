add_precompiled_header(qt_widgets_test USES Qt6::Test Qt6::Widgets HEADERS QAbstractItemView QLabel QPushButton QTest)

add_layer(window_driver PCH qt_widgets_test FILES support/* PUBLIC ckpt::browser ckpt::test_support)

add_qt_test(window USES ckpt::window_driver)
add_qt_test(window_access USES ckpt::test_trainer ckpt::window_driver)
add_qt_test(window_export USES ckpt::window_driver)
add_qt_test(window_folders USES ckpt::window_driver)
add_qt_test(window_gpu USES ckpt::window_driver)
add_dependencies(tst_window_gpu fake-gpu-worker)
add_qt_test(window_run USES ckpt::test_trainer ckpt::window_driver)
add_qt_test(window_inspect USES ckpt::window_driver)
add_qt_test(window_compare USES ckpt::window_driver)
add_qt_test(window_model USES ckpt::window_driver)
