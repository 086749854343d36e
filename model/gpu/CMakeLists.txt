# This folder is also a project of its own, for GPU machines that have only CMake, a compiler and CUDA:
#     cmake -S model/gpu -B build-gpu && cmake --build build-gpu
cmake_minimum_required(VERSION 3.25)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    project(CheckpointBrowserGpu LANGUAGES CXX)
    list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/../../packaging/cmake")
    include(Toolchain)
    include(Layers)
    include(Cuda)
    foreach(layer IN ITEMS io core values)
        add_subdirectory(../${layer} ${layer})
    endforeach()

    # The rest of the statistics would need Highway.
    add_layer(statistics SOURCES ../analysis/statistics/parallel.cpp ../analysis/statistics/parallel.h PUBLIC ckpt::io)

    enable_testing()
    add_subdirectory(../../tests/gpu/device tests)
else()
    add_subdirectory(verify)
endif()

add_subdirectory(digest)
add_subdirectory(protocol)
add_subdirectory(worker)
add_subdirectory(client)
