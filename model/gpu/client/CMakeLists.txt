add_layer(gpu_client
    SOURCES
        machine.cpp machine.h
        pipeline.cpp pipeline.h
        worker.cpp worker.h
    PUBLIC ckpt::gpu_protocol ckpt::statistics
)

if(CKPT_HAS_CUDA)
    add_dependencies(ckpt_gpu_client checkpoint-gpu-worker)
endif()
