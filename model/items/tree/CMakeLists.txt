add_layer(items_tree
    SOURCES
        arrangement.cpp arrangement.h
        cells.cpp cells.h
        columns.h
        outline.cpp outline.h
        parameter_model.cpp parameter_model.h
        row_text.cpp row_text.h
        troubles.cpp troubles.h
    PUBLIC ckpt::items_file
)
