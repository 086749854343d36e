add_qt_test(encodings USES ckpt::encodings hwy::hwy)
add_qt_test(quantized USES ckpt::folder_copy)
