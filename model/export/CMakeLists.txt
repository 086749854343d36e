add_layer(export
    SOURCES
        content.cpp content.h
        cure.cpp cure.h
        edits.cpp edits.h
        export.cpp export.h
        lost_values.cpp lost_values.h
        optimizer_state.cpp optimizer_state.h
        read_back.cpp read_back.h
        survey.cpp survey.h
        target.cpp target.h
    PUBLIC ckpt::scan
    PRIVATE ckpt::formats fmt::fmt
)
