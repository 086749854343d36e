#pragma once

#include "model/gpu/worker/runtime.h"

namespace ckpt::gpu {

/// The real thing. Making it calls nothing.
std::unique_ptr<Runtime> makeCudaRuntime();

} // namespace ckpt::gpu
