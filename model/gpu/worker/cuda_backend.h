#pragma once

#include "model/gpu/worker/runtime.h"

namespace ckpt::gpu {

/// The runtime that calls CUDA. Creating it makes no call, so it works without a driver.
std::unique_ptr<Runtime> makeCudaRuntime();

} // namespace ckpt::gpu
