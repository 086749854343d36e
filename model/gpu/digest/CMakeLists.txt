add_layer(gpu_digest
    SOURCES
        digest.h
        host_digest.cpp host_digest.h
    PUBLIC ckpt::values
)

# The host must keep up with the bus, and -O2 does not vectorise these loops.
set_source_files_properties(host_digest.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")
