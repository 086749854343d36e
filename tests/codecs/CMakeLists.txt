add_qt_test(zip)
