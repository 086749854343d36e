# No Qt here: model/gpu builds this folder on its own too.
add_layer(gpu_samples FILES samples.cpp samples.h PUBLIC ckpt::gpu)

add_executable(tst_on_device tst_on_device.cpp)
target_link_libraries(tst_on_device PRIVATE ckpt::gpu_samples)
set_target_properties(tst_on_device PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")
add_test(NAME on_device COMMAND tst_on_device)
set_tests_properties(on_device PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)

if(CKPT_HAS_CUDA)
    add_executable(gpu-benchmark benchmark.cpp)
    target_link_libraries(gpu-benchmark PRIVATE ckpt::gpu_samples CUDA::cudart_static)
    set_target_properties(gpu-benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")
endif()
