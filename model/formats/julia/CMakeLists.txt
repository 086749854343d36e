# What JLD2 and BSON share: the meaning of Julia's values.
add_layer(julia_meaning
    SOURCES
        advice.cpp advice.h
        arrays.cpp arrays.h
        component_axes.cpp component_axes.h
        conversion.cpp conversion.h
        devices.cpp devices.h
        editing.cpp editing.h
        flat_names.cpp flat_names.h
        holders.cpp holders.h
        maker.cpp maker.h
        merger.cpp merger.h
        outline.cpp outline.h
        plain_values.cpp plain_values.h
        rewriter.cpp rewriter.h
        struct_types.cpp
        tree.cpp tree.h
        views.cpp views.h
    PUBLIC ckpt::format_contract ckpt::julia_values
    PRIVATE ckpt::compression fmt::fmt
)
