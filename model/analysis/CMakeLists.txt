add_layer(analysis PCH std PUBLIC ckpt::values PRIVATE ckpt::codecs ckpt::encodings fmt::fmt hwy::hwy)

add_simd_kernel(compare/difference_kernels.cpp)
add_simd_kernel(statistics/kernels.cpp)
