#include "model/gpu/worker/cuda_backend.h"
#include "model/gpu/worker/service.h"

int main()
{
    return ckpt::gpu::serveParent(*ckpt::gpu::makeCudaRuntime());
}
