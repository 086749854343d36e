add_layer(items_export
    SOURCES
        export_jobs.cpp export_jobs.h
        export_text.cpp export_text.h
    PUBLIC ckpt::export ckpt::items_file
    PRIVATE ckpt::formats
)
