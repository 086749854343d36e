find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(mpack REQUIRED IMPORTED_TARGET mpack)

# Each format's own headers are private, so that nothing above this layer can ask which format is open.
add_layer(formats PCH std
    EXCLUDE "/hdf5/worker/"
    PUBLIC_HEADERS "/model/formats/(contract/)?[^/]+$"
    PUBLIC ckpt::values
    PRIVATE ckpt::codecs ckpt::encodings fmt::fmt nlohmann_json::nlohmann_json PkgConfig::mpack
)

# The only code that links libhdf5, which can crash or hang on a damaged file.
add_program(checkpoint-hdf5-worker PCH std FILES hdf5/protocol/* hdf5/worker/* PRIVATE ckpt::values HDF5::HDF5)
target_compile_definitions(checkpoint-hdf5-worker PRIVATE H5_USE_110_API)
if(WIN32) # HDF5's own CMake package defines _GNU_SOURCE, which the shared header was not compiled with.
    set_target_properties(checkpoint-hdf5-worker PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()
add_dependencies(ckpt_formats checkpoint-hdf5-worker)
