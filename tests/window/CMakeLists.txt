add_precompiled_header(qt_widgets_test USES Qt6::Test Qt6::Widgets HEADERS QAbstractItemView QLabel QPushButton QTest)

add_layer(window_driver PCH qt_widgets_test FILES support/* PUBLIC ckpt::browser ckpt::test_servers ckpt::test_support)

add_qt_test(window USES ckpt::window_driver)
add_qt_test(window_access LINUX USES ckpt::test_trainer ckpt::window_driver)
add_qt_test(window_export USES ckpt::window_driver)
add_qt_test(window_folders USES ckpt::window_driver)
add_qt_test(window_gpu LINUX USES ckpt::window_driver)
add_qt_test(window_run LINUX USES ckpt::test_trainer ckpt::window_driver)
add_qt_test(window_inspect USES ckpt::window_driver)
add_qt_test(window_compare USES ckpt::window_driver)
add_qt_test(window_model USES ckpt::window_driver)
add_qt_test(window_hosts SSHD LINUX USES ckpt::test_trainer ckpt::window_driver)
if(WIN32)
    return()
endif()

add_dependencies(tst_window_gpu fake-gpu-worker)
if(TARGET tarball)
    add_dependencies(tst_window_hosts tarball)
endif()

# The same tests once more, with the engine behind the wire.
foreach(name IN ITEMS window window_access window_export window_folders window_gpu window_run window_inspect
        window_compare window_model)
    add_test(NAME ${name}_remote COMMAND tst_${name})
    set_tests_properties(${name}_remote PROPERTIES TIMEOUT 600 ENVIRONMENT "${test_environment};CKPT_REMOTE_ENGINE=1")
endforeach()
