add_layer(analysis PCH std PUBLIC ckpt::values PRIVATE ckpt::codecs fmt::fmt hwy::hwy)

# Highway compiles a kernel once for each instruction set, by including its file again under its bare name.
foreach(kernel IN ITEMS compare/difference_kernels.cpp statistics/kernels.cpp)
    optimise_kernel(${kernel} -O2)
    cmake_path(GET kernel PARENT_PATH folder)
    set_source_files_properties(${kernel} PROPERTIES INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
endforeach()
