add_qt_test(compression)
add_qt_test(zip)
