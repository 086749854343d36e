# Names every missing library at once. find_package stops at the first, and pip starts afresh for each try.

# need(DEBIAN_PACKAGE FEDORA_PACKAGE find_path|find_program ARGUMENT...)
macro(need debian fedora command)
    cmake_language(CALL ${command} found_${debian} ${ARGN} NO_CACHE)
    if(NOT found_${debian})
        string(APPEND missing_on_debian " ${debian}")
        string(APPEND missing_on_fedora " ${fedora}")
    endif()
endmacro()

need(pkg-config         pkgconf-pkg-config find_program NAMES pkg-config pkgconf)
need(libboost1.81-dev   boost-devel        find_path boost/pfr.hpp)
need(libbz2-dev         bzip2-devel        find_path bzlib.h)
need(libcli11-dev       cli11-devel        find_path CLI/App.hpp)
need(libdeflate-dev     libdeflate-devel   find_path libdeflate.h)
need(libeigen3-dev      eigen3-devel       find_path Eigen/Core PATH_SUFFIXES eigen3)
need(libfmt-dev         fmt-devel          find_path fmt/core.h)
need(libhdf5-dev        hdf5-devel         find_path hdf5.h PATH_SUFFIXES hdf5/serial)
need(libhwy-dev         highway-devel      find_path hwy/highway.h)
need(liblz4-dev         lz4-devel          find_path lz4.h)
need(liblzma-dev        xz-devel           find_path lzma.h)
need(libmpack-dev       libmpack-devel     find_path mpack.h)
need(libprotozero-dev   protozero-devel    find_path protozero/varint.hpp)
need(libssl-dev         openssl-devel      find_path openssl/evp.h)
need(libzstd-dev        libzstd-devel      find_path zstd.h)
need(nlohmann-json3-dev json-devel         find_path nlohmann/json.hpp)
need(zlib1g-dev         zlib-devel         find_path zlib.h)

if(missing_on_debian)
    message(FATAL_ERROR
        "Libraries that the build needs are missing. Install them, or name their prefix in CMAKE_PREFIX_PATH.\n"
        "  Debian, Ubuntu: sudo apt-get install${missing_on_debian}\n"
        "  Fedora, Rocky:  sudo dnf install${missing_on_fedora}\n")
endif()
