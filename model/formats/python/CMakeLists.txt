# What the formats that are built on pickle have in common.
add_layer(python_objects
    SOURCES
        dangerous_calls.cpp dangerous_calls.h
        dangerous_names.cpp dangerous_names.h
        editing.cpp editing.h
        imports.cpp imports.h
        instance.cpp instance.h
        library.cpp library.h
        numpy_library.cpp numpy_library.h
        paths.cpp paths.h
        payload.cpp payload.h
        plain_values.cpp plain_values.h
        tree.cpp tree.h
        tree_size.cpp tree_size.h
    PUBLIC ckpt::format_contract ckpt::pickle
    PRIVATE ckpt::compression ckpt::numpy fmt::fmt
)
