#!/usr/bin/env bash
# Builds for Windows, from Debian's sources, the libraries that Debian does not ship for it. The scripts beside
# this one source it, after packaging/packages.sh.

windows=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/checkpoint-browser/windows
prefix=$cache/prefix
mingw=x86_64-w64-mingw32

export WINEPREFIX=$cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe='
export WINEPATH="$prefix/bin;/usr/$mingw/lib;/usr/lib/gcc/$mingw/12-posix"

# cross_configure SOURCE_FOLDER BUILD_FOLDER [OPTION...]
cross_configure() {
    cmake -G Ninja -S "$1" -B "$2" --toolchain "$windows/toolchain.cmake" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CROSSCOMPILING_EMULATOR=wine "${@:3}"
}

# cmake_library FOLDER_OF_CMAKELISTS [OPTION...]
cmake_library() {
    local folder=$PWD/$1
    mkdir ../build
    cd ../build || exit # HDF5's checks look for their results in the current folder.
    cross_configure "$folder" . -DCMAKE_INSTALL_PREFIX="$prefix" -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "${@:2}"
    cmake --build . --target install/strip
}

cross_make() {
    make -j "$(nproc)" CC=$mingw-gcc-posix AR=$mingw-ar RANLIB=$mingw-ranlib PREFIX="$prefix" "$@"
}

# Each of these runs in the source of the Debian package that it is named after.

build_bzip2() {
    cross_make libbz2.a
    install -D -m 644 -t "$prefix/lib" libbz2.a
    install -D -m 644 -t "$prefix/include" bzlib.h
}

build_fmtlib() { cmake_library . -DFMT_DOC=OFF -DFMT_TEST=OFF; }

build_hdf5() {
    sed -i '/<sys.wait.h>/d' src/H5private.h # It expects that header wherever there is a unistd.h.
    cmake_library . -DHDF5_BUILD_{CPP_LIB,EXAMPLES,HL_LIB,TOOLS,UTILS}=OFF -DHDF5_DISABLE_COMPILER_WARNINGS=ON \
        -DHDF5_ENABLE_Z_LIB_SUPPORT=ON -DCMAKE_C_FLAGS_RELEASE="-O1 -DNDEBUG"
}

build_highway() { cmake_library . -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF; }

build_libdeflate() {
    cross_make install DISABLE_SHARED=1 STATIC_LIB=libdeflate.a CFLAGS="-O2 -Wa,-muse-unaligned-vector-move"
}

build_libmpack() {
    cross_make install-inc
    $mingw-gcc-posix -O2 -c src/mpack.c
    $mingw-ar rcs "$prefix/lib/libmpack.a" mpack.o
}

build_libzstd() { cmake_library build/cmake -DZSTD_{BUILD_PROGRAMS,BUILD_SHARED,LEGACY_SUPPORT}=OFF; }

build_lz4() { cmake_library build/cmake -DLZ4_BUILD_{CLI,LEGACY_LZ4C}=OFF; }

build_openssl() {
    # The engine uses only SHA-256 and base64.
    ./Configure mingw64 --cross-compile-prefix=$mingw- CC=gcc-posix -O1 no-{autoload-config,deprecated,dso,engine,module} \
        no-{shared,sock,tests,aria,bf,camellia,cast,cmp,cms,ct,des,dh,dsa,ec,idea,ocsp,rc2,rc4,seed,sm2,sm3,sm4,srp,ts}
    make -j "$(nproc)" build_generated
    make -j "$(nproc)" libcrypto.a
    install -D -m 644 -t "$prefix/lib" libcrypto.a
    install -D -m 644 -t "$prefix/include/openssl" include/openssl/*.h
}

build_qcustomplot() { cmake_library . -DUSE_QT_VERSION=6 -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG"; }

build_qt6-base() {
    local feature options=()
    # Leaving out what the window does not use, and -O1, more than halve the time that this takes.
    for feature in concurrent dbus network sql xml pkg_config vulkan tabletevent avx f16c avx2 avx512f vaes \
        future hijricalendar islamiccivilcalendar jalalicalendar mimetype sharedmemory systemsemaphore \
        concatenatetablesproxymodel identityproxymodel transposeproxymodel \
        direct2d freetype gif ico jpeg movie raster_fp textmarkdownwriter textodfwriter tuiotouch \
        undocommand calendarwidget colordialog columnview commandlinkbutton datawidgetmapper dial errormessage \
        fontcombobox graphicsview keysequenceedit lcdnumber mdiarea progressdialog scroller splashscreen \
        style_windowsvista syntaxhighlighter tablewidget toolbox treewidget wizard printdialog printpreviewwidget; do
        options+=("-DFEATURE_$feature=OFF")
    done
    # Without Direct2D, Qt draws text with GDI, but these two files still refer to DirectWrite.
    sed -i -E 's/QT_CONFIG\(directwrite3?\)/0/' src/printsupport/platform/windows/qprintengine_win.cpp \
        src/plugins/platforms/windows/qwindowsintegration.cpp
    cmake_library . -DBUILD_SHARED_LIBS=ON -DINPUT_opengl=no "${options[@]}" \
        -DQT_USE_DEFAULT_CMAKE_OPTIMIZATION_FLAGS=ON -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG"
}

build_xz-utils() { cmake_library . -DCREATE_{LZMA,XZ}_SYMLINKS=OFF; }

# apt-get, with lists of its own for the sources of the system's Debian mirrors.
apt_for_sources() {
    apt-get -qq -o Dir::Etc::SourceList="$cache/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$cache/apt/lists" -o Dir::Cache="$cache/apt" -o APT::Sandbox::User="$(id -un)" "$@"
}

list_sources() {
    mkdir -p "$cache/apt/lists/partial"
    as_root apt-get update -qq
    # shellcheck disable=SC2016 # The fields are apt's.
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Component: main' |
        grep -v backports | sort --unique >"$cache/apt/sources.list"
    apt_for_sources update
}

# unpack_source PACKAGE, into the folder `source`.
unpack_source() {
    if [[ $1 == libmpack ]]; then
        apt_for_sources source --only-source --tar-only "$1" # It builds as its authors released it.
        mkdir source
        tar --extract --file "$1"_*.orig.tar.gz --directory source --strip-components=1
    else
        apt_for_sources source --only-source --download-only "$1"
        dpkg-source --extract ./*.dsc source
    fi
}

# The host's copies serve, but the compiler must not see the rest of /usr/include.
borrow_header_libraries() {
    mkdir -p "$prefix/include"
    ln --symbolic --force /usr/include/{boost,CLI,eigen3,nlohmann,protozero} "$prefix/include"
    (cd /usr && cp --recursive --update --parents share/{cmake/{CLI11,nlohmann_json},eigen3} \
        lib/x86_64-linux-gnu/cmake/[Bb]oost* "$prefix")
}

# Builds each library once, and again when its recipe changes.
build_libraries() {
    local package recipe has_sources=
    for package in bzip2 fmtlib highway libdeflate libmpack libzstd lz4 xz-utils openssl hdf5 qt6-base qcustomplot; do
        recipe=$(declare -f "build_$package")
        if [[ -f $prefix/recipes/$package && $(<"$prefix/recipes/$package") == "$recipe" ]]; then continue; fi
        echo "Building $package for Windows"
        if [[ ! $has_sources ]]; then list_sources; fi
        has_sources=yes
        rm -rf "$cache/work"
        mkdir -p "$cache/work" "$prefix/recipes"
        (
            cd "$cache/work" || exit
            unpack_source "$package"
            cd source || exit
            "build_$package"
        )
        echo "$recipe" >"$prefix/recipes/$package"
    done
    rm -rf "$cache/work"
    borrow_header_libraries
}

# prepare_windows_build ROOT configures ROOT/build-windows.
prepare_windows_build() {
    # shellcheck disable=SC2154 # packaging/packages.sh has the list.
    install_missing "${build_packages[@]}" g++-mingw-w64-x86-64-posix libz-mingw-w64-dev qt6-base-private-dev \
        dpkg-dev make perl icoutils librsvg2-bin wine wine64
    build_libraries
    if [[ ! -f $1/build-windows/build.ninja ]]; then
        cross_configure "$1" "$1/build-windows" -DCKPT_CUDA=OFF -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
            -DBoost_DIR="$(echo "$prefix"/lib/*/cmake/Boost-*)" -DHDF5_DIR="$prefix/share/cmake" -DHDF5_USE_STATIC_LIBRARIES=ON
    fi
}
