# Benchmarks are built with the tests, so that they keep compiling, but CTest does not run them.

add_executable(bench_read bench_read.cpp)
target_link_libraries(bench_read PRIVATE ckpt::statistics)
set_target_properties(bench_read PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")
