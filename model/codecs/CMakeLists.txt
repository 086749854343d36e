find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

add_layer(codecs PCH std
    PUBLIC ckpt::core
    PRIVATE fmt::fmt OpenSSL::Crypto PkgConfig::libdeflate PkgConfig::libzstd ZLIB::ZLIB
)
target_compile_definitions(ckpt_codecs PRIVATE ZLIB_CONST)
