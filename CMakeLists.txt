cmake_minimum_required(VERSION 3.25)

project(CheckpointBrowser
    VERSION 0.1.0
    DESCRIPTION "Open, check, compare and repair model checkpoints"
    LANGUAGES C CXX # FindHDF5 needs C.
)

option(CKPT_WINDOW "Build checkpoint-browser, which needs Qt 6 Widgets and QCustomPlot" ON)
option(CKPT_TESTS "Build the tests, which need Qt Test" ON)
option(CKPT_FUZZ "Build the fuzzer, which needs Clang and its libFuzzer" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/packaging/cmake")
include(Toolchain)
include(Layers)
include(Dependencies)
include(PrecompiledHeaders)
include(Cuda)

add_subdirectory(model)
if(CKPT_WINDOW)
    add_subdirectory(views)
endif()
add_subdirectory(app)
if(WIN32)
    add_subdirectory(packaging/windows)
elseif(NOT CKPT_SANITIZE)
    add_subdirectory(packaging)
endif()

if(CKPT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(CKPT_TESTS OR CKPT_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
