# Language level, warnings, sanitizers and the tools that make a build quick.

include(CheckLinkerFlag)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Dev, Debug or Sanitize" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

# Most of a file's compile time goes to the templates of the standard library and Qt, and a folder pays for them once.
option(CMAKE_UNITY_BUILD "Compile the sources of each folder as one file" ON)

# Assertions stay on: they guard our own promises, and none sits in a hot loop.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_SANITIZE "-g1 -D_GLIBCXX_ASSERTIONS") # Optimising would cost more time than it saves the tests.

set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
    -Woverloaded-virtual -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 reports these inside std::string and std::optional, for correct code (GCC bugs 105329 and 80635).
    list(APPEND warnings -Wno-restrict -Wno-maybe-uninitialized)
else()
    # Clang reports the first inside libstdc++ 12, and the second for a nested class that cannot reach the other name.
    list(APPEND warnings -Wno-deprecated-declarations -Wno-shadow)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

# The build leaves out the sources that are named after it.
if(WIN32)
    set(CKPT_OTHER_PLATFORM linux)
    # Without a futex, libstdc++ 12's own semaphore can miss its release, which hangs a stop_callback (GCC bug 106183).
    add_compile_definitions(WIN32_LEAN_AND_MEAN _GLIBCXX_USE_POSIX_SEMAPHORE=1)
else()
    set(CKPT_OTHER_PLATFORM windows)
endif()

set(CKPT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
if(CKPT_SANITIZE)
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${CKPT_SANITIZE};-fno-sanitize-recover=all>")
    add_compile_options(
        "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer-ignorelist.txt>")
    add_compile_definitions(CKPT_SANITIZED)
    add_link_options("-fsanitize=${CKPT_SANITIZE}")
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM)
    # Relative paths let a second checkout reuse the objects of the first. The rest is what ccache asks of a build with
    # precompiled headers.
    set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${CMAKE_SOURCE_DIR}" CCACHE_NOHASHDIR=1
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "${CCACHE_PROGRAM}")
    add_compile_options(
        "$<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${CMAKE_SOURCE_DIR}/=>"
        "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>"
        "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>"
    )
    set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

check_linker_flag(CXX "-fuse-ld=mold" HAVE_MOLD)
if(HAVE_MOLD AND NOT WIN32)
    add_link_options("-fuse-ld=mold")
endif()

find_package(Threads REQUIRED)
