add_layer(items_common
    SOURCES
        background_jobs.cpp background_jobs.h
        display_text.cpp display_text.h
        tone.cpp tone.h
    PUBLIC ckpt::document Qt6::Core
)
