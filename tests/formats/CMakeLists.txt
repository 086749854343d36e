add_qt_test(safetensors)
add_qt_test(impostors)
