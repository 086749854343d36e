find_package(Boost 1.75 CONFIG REQUIRED)
find_package(BZip2 REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(liblz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

add_layer(codecs PCH std
    PUBLIC ckpt::core
    PRIVATE Boost::headers BZip2::BZip2 fmt::fmt LibLZMA::LibLZMA OpenSSL::Crypto
        PkgConfig::libdeflate PkgConfig::liblz4 PkgConfig::libzstd ZLIB::ZLIB
)
target_compile_definitions(ckpt_codecs PRIVATE ZLIB_CONST)
