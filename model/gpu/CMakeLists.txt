# This folder is also a project of its own, for GPU machines that have only CMake, a compiler and CUDA:
#     cmake -S model/gpu -B build-gpu && cmake --build build-gpu
cmake_minimum_required(VERSION 3.25)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    project(CheckpointBrowserGpu LANGUAGES CXX)
    list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/../../packaging/cmake")
    include(Toolchain)
    include(Layers)
    include(PrecompiledHeaders)
    include(Cuda)
    foreach(layer IN ITEMS io core values)
        add_subdirectory(../${layer} ${layer})
    endforeach()

    # The rest of the analysis would need Highway.
    add_layer(gpu PCH std FILES client/* types/machine.* types/verification.* ../analysis/statistics/parallel.* PUBLIC ckpt::gpu_protocol)

    enable_testing()
    add_subdirectory(../../tests/gpu/device tests)
else()
    add_layer(gpu PCH std FILES client/* types/machine.* types/verification.* verify/*
        PUBLIC ckpt::analysis ckpt::gpu_protocol)
endif()

add_layer(gpu_protocol PCH std FILES digest/* protocol/* types/device.* types/figures.h PUBLIC ckpt::values)
# The host must keep up with the bus, and -O2 does not vectorise these loops.
optimise_kernel(digest/host_digest.cpp -O3)

# The worker without CUDA, so that the tests can run it on a stand-in device.
add_layer(gpu_service PCH std FILES worker/* EXCLUDE "/(cuda_backend|kernel|main)\\.[a-z]+$" PUBLIC ckpt::gpu_protocol)

if(CKPT_HAS_CUDA)
    add_layer(gpu_cuda FILES worker/cuda_backend.* worker/kernel.* PUBLIC ckpt::gpu_service CUDA::cudart_static)
    add_program(checkpoint-gpu-worker FILES worker/main.cpp PRIVATE ckpt::gpu_cuda)
    add_dependencies(ckpt_gpu checkpoint-gpu-worker)
endif()
