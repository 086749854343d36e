add_layer(value_items
    SOURCES
        node_facts.cpp node_facts.h
        shown_tensor.h
        value_table_model.cpp value_table_model.h
    PUBLIC ckpt::inspect ckpt::items_common
)
