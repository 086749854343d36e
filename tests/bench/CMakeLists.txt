# Benchmarks are built with the tests, so that they keep compiling, but CTest does not run them.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")

add_executable(bench_read bench_read.cpp)
target_link_libraries(bench_read PRIVATE ckpt::analysis)

add_library(slow_storage MODULE slow_storage.cpp)

if(CKPT_WINDOW)
    add_executable(bench_window bench_window.cpp)
    target_link_libraries(bench_window PRIVATE ckpt::window_driver)
    add_executable(empty_window empty_window.cpp)
    add_library(exit_when_drawn MODULE exit_when_drawn.cpp)
    target_link_libraries(empty_window PRIVATE Qt6::Widgets)
    target_link_libraries(exit_when_drawn PRIVATE Qt6::Widgets)
endif()
