add_layer(zip
    SOURCES
        archive.cpp archive.h
        directory.cpp directory.h
        entry.h
        records.cpp records.h
        recovery.cpp recovery.h
        writer.cpp writer.h
    PUBLIC ckpt::core
    PRIVATE ckpt::compression
)
