add_layer(exercise
    SOURCES exercise.cpp exercise.h
    PUBLIC ckpt::formats
    PRIVATE ckpt::scan
)

# Any build compiles the entry point, so that it stays linted. Only the fuzz preset has a libFuzzer to link it with.
add_library(fuzz_entry OBJECT fuzz_formats.cpp)
target_link_libraries(fuzz_entry PUBLIC ckpt::exercise ckpt::hdf5_format)
if(CKPT_FUZZ)
    add_executable(fuzz_formats)
    target_link_libraries(fuzz_formats PRIVATE fuzz_entry)
    target_link_options(fuzz_formats PRIVATE -fsanitize=fuzzer)
endif()
