add_qt_test(cli)
add_dependencies(tst_cli checkpoint-cli)
