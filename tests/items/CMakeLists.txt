add_qt_test(tree_items USES ckpt::items_findings ckpt::items_tree)
