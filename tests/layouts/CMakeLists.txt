add_layer(folder_copy PCH qt_test FILES folder_copy.* PUBLIC ckpt::test_support ckpt::export)

add_qt_test(pieces)
add_qt_test(folders THREADED USES ckpt::folder_copy)
add_qt_test(folder_export USES ckpt::folder_copy)
add_qt_test(jax USES ckpt::folder_copy ckpt::exercise ckpt::watch)
