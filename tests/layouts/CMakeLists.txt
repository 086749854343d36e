add_layer(folder_copy PCH qt_test FILES folder_copy.* PUBLIC ckpt::test_support ckpt::analysis)

add_qt_test(pieces)
add_qt_test(folders THREADED USES ckpt::folder_copy)
add_qt_test(folder_export USES ckpt::folder_copy ckpt::export)
