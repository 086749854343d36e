add_subdirectory(device)

# A worker with a GPU made of host memory. It is never installed, and lies where the programs do not look.
add_executable(fake-gpu-worker fake_worker.cpp)
target_link_libraries(fake-gpu-worker PRIVATE ckpt::gpu_service)
set_target_properties(fake-gpu-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/test-bin")

add_qt_test(gpu USES ckpt::gpu ckpt::gpu_samples)
add_dependencies(tst_gpu fake-gpu-worker tst_on_device checkpoint-cli)
