# No Qt here: model/gpu builds this folder on its own too.
add_layer(gpu_samples FILES samples.cpp samples.h PUBLIC ckpt::gpu)

function(add_device_program name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ckpt::gpu_samples ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")
endfunction()

add_device_program(tst_on_device tst_on_device.cpp)
add_test(NAME on_device COMMAND tst_on_device)
set_tests_properties(on_device PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)

if(CKPT_HAS_CUDA)
    add_device_program(tst_device_faults tst_device_faults.cpp ckpt::gpu_cuda) # It fills the GPU, so only `prove` runs it.
    add_device_program(gpu-benchmark benchmark.cpp CUDA::cudart_static)
endif()
