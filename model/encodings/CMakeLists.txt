# All of it is a hot loop, so it is optimised in every build. A fused multiply-add would make the last bit of a weight
# depend on the processor.
add_layer(encodings PUBLIC ckpt::values PRIVATE hwy::hwy)
target_compile_options(ckpt_encodings PRIVATE -O3 -ffp-contract=off)
add_simd_kernel(expansion.cpp)
