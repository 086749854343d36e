add_layer(core
    SOURCES
        address_set.h
        checkpoint.cpp checkpoint.h
        checkpoint_builder.cpp checkpoint_builder.h
        dtype.cpp dtype.h
        finding.cpp finding.h
        ids.h
        json_members.h
        limits.cpp limits.h
        module_wrappers.h
        name_table.h
        node.h
        placement.cpp placement.h
        shell.cpp shell.h
        tally.h
        tensor.cpp tensor.h
        text.cpp text.h
        utf8.h
        value.cpp value.h
        words.cpp words.h
    PUBLIC ckpt::io
)
