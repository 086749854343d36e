add_qt_test(safetensors)
