add_layer(exercise PCH std FILES exercise.* orbax_folder.* targets.* PUBLIC ckpt::layouts PRIVATE ckpt::analysis ckpt::codecs)
add_layer(transcript PCH std FILES transcript.* PUBLIC ckpt::io PRIVATE ckpt::layouts ckpt::remote ckpt::reports)

if(CKPT_TESTS)
    add_qt_test(fuzz_seeds USES ckpt::exercise)
endif()

# Any build compiles the entry point, so that it stays linted. Only the fuzz preset has a libFuzzer to link it with.
add_library(fuzz_entry OBJECT fuzz_formats.cpp)
target_link_libraries(fuzz_entry PUBLIC ckpt::exercise ckpt::transcript)
if(CKPT_FUZZ)
    add_executable(fuzz_formats)
    target_link_libraries(fuzz_formats PRIVATE fuzz_entry)
    target_link_options(fuzz_formats PRIVATE -fsanitize=fuzzer)
endif()
