add_layer(tree_view
    SOURCES
        parameter_delegate.cpp parameter_delegate.h
        parameter_header.cpp parameter_header.h
        parameter_pane.cpp parameter_pane.h
        parameter_view.cpp parameter_view.h
    PUBLIC ckpt::items_tree ckpt::view_parts
)
