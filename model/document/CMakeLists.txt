add_layer(document
    SOURCES
        document.cpp document.h
        job.cpp job.h
    PUBLIC ckpt::scan
    PRIVATE ckpt::formats
)
