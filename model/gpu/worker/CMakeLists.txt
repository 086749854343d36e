add_layer(gpu_service
    SOURCES
        explanations.cpp explanations.h
        runtime.h
        service.cpp service.h
    PUBLIC ckpt::gpu_protocol
)

if(CKPT_HAS_CUDA)
    add_layer(gpu_cuda
        SOURCES
            cuda_backend.cpp cuda_backend.h
            kernel.cu kernel.h
        PUBLIC ckpt::gpu_service CUDA::cudart_static
    )

    add_executable(checkpoint-gpu-worker main.cpp)
    target_link_libraries(checkpoint-gpu-worker PRIVATE ckpt::gpu_cuda)
endif()
