add_layer(scan
    SOURCES
        batch.cpp batch.h
        diagnosis.cpp diagnosis.h
        file_digests.cpp file_digests.h
        headline.cpp headline.h
        known_digest.cpp known_digest.h
        non_finite_layout.cpp non_finite_layout.h
        peaks.cpp peaks.h
        rules/adapters.cpp
        rules/non_finite.cpp
        rules/outliers.cpp
        rules/rules.h
        rules/zero_run.cpp
        scan.cpp scan.h
        scan_results.cpp scan_results.h
        zero_runs.cpp zero_runs.h
    PUBLIC ckpt::roles ckpt::statistics
    PRIVATE ckpt::compression fmt::fmt
)
