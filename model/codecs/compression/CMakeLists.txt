find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

add_layer(compression
    SOURCES
        crc32.cpp crc32.h
        decoder.cpp decoder.h
        decompressed.cpp decompressed.h
        sha256.cpp sha256.h
    PUBLIC ckpt::core
    PRIVATE fmt::fmt OpenSSL::Crypto ZLIB::ZLIB PkgConfig::libdeflate PkgConfig::libzstd
)
