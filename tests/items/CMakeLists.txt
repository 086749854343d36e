add_qt_test(tree_items USES ckpt::items)
add_qt_test(document USES ckpt::items)
