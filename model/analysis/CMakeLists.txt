find_package(Eigen3 3.4 CONFIG REQUIRED)

add_layer(analysis PCH std PUBLIC ckpt::values PRIVATE ckpt::codecs ckpt::encodings Eigen3::Eigen fmt::fmt hwy::hwy)

add_simd_kernel(compare/difference_kernels.cpp)
add_simd_kernel(statistics/kernels.cpp)
add_simd_kernel(statistics/moment_kernels.cpp)
optimise_kernel(health/spectrum.cpp -O2)
