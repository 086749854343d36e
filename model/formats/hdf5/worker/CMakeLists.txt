find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)

# The only code that links libhdf5, which can crash or hang on a damaged file.
add_executable(checkpoint-hdf5-worker
    chunks.cpp chunks.h
    datatypes.cpp datatypes.h
    driver.cpp driver.h
    elements.cpp elements.h
    library.cpp library.h
    main.cpp
    objects.cpp objects.h
    skeleton.cpp skeleton.h
    stored.cpp stored.h
)
publish_headers(checkpoint-hdf5-worker chunks.h datatypes.h driver.h elements.h library.h objects.h skeleton.h stored.h)
target_compile_definitions(checkpoint-hdf5-worker PRIVATE H5_USE_110_API)
target_link_libraries(checkpoint-hdf5-worker PRIVATE ckpt::hdf5_protocol ckpt::values HDF5::HDF5)
