find_package(hwy CONFIG REQUIRED)

add_layer(statistics
    SOURCES
        blocks.cpp blocks.h
        histogram.cpp histogram.h
        kernels.cpp kernels.h
        parallel.cpp parallel.h
        summary.cpp summary.h
    PUBLIC ckpt::values
    PRIVATE hwy::hwy
)

# Highway compiles kernels.cpp once for each instruction set, by including it again under this name.
set_source_files_properties(kernels.cpp PROPERTIES INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}")
