add_layer(scan
    SOURCES
        batch.cpp batch.h
        diagnosis.cpp diagnosis.h
        headline.cpp headline.h
        scan.cpp scan.h
        scan_results.cpp scan_results.h
    PUBLIC ckpt::statistics
    PRIVATE ckpt::compression fmt::fmt
)
