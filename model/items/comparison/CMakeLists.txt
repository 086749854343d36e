add_layer(comparison_items
    SOURCES
        comparison_model.cpp comparison_model.h
        comparison_run.cpp comparison_run.h
        merged_tree.cpp merged_tree.h
        pair_facts.cpp pair_facts.h
        shown_pair.cpp shown_pair.h
    PUBLIC ckpt::compare ckpt::value_items
    PRIVATE ckpt::comparison_report
)
