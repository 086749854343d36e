# Benchmarks are built with the tests, so that they keep compiling, but CTest does not run them.

add_executable(bench_read bench_read.cpp)
target_link_libraries(bench_read PRIVATE ckpt::analysis)
set_target_properties(bench_read PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")

add_library(slow_storage MODULE slow_storage.cpp)
set_target_properties(slow_storage PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")

if(CKPT_WINDOW)
    add_executable(bench_window bench_window.cpp)
    target_link_libraries(bench_window PRIVATE ckpt::window_driver)
    set_target_properties(bench_window PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")
endif()
