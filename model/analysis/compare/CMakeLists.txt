find_package(hwy CONFIG REQUIRED)

add_layer(compare
    SOURCES
        compare.cpp compare.h
        comparison.cpp comparison.h
        difference.cpp difference.h
        difference_kernels.cpp difference_kernels.h
        name_matcher.cpp name_matcher.h
        pair_walk.cpp pair_walk.h
        pairing.cpp pairing.h
        wording.cpp wording.h
    PUBLIC ckpt::scan
    PRIVATE fmt::fmt hwy::hwy
)

# Highway compiles the kernels once for each instruction set, by including them again under this name.
set_source_files_properties(difference_kernels.cpp PROPERTIES INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}")
