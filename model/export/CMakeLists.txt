add_layer(export
    SOURCES
        completion.cpp completion.h
        content.cpp content.h
        cure.cpp cure.h
        donor.cpp donor.h
        edits.cpp edits.h
        export.cpp export.h
        holes.cpp holes.h
        lost_values.cpp lost_values.h
        optimizer_state.cpp optimizer_state.h
        provenance.cpp provenance.h
        read_back.cpp read_back.h
        survey.cpp survey.h
        target.cpp target.h
        watched_sink.h
    PUBLIC ckpt::scan
    PRIVATE ckpt::formats fmt::fmt
)
