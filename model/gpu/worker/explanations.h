#pragma once

#include "model/gpu/worker/runtime.h"

namespace ckpt::gpu {

/// A failed call in the user's terms.
Failure explain(const CallFailed& call, Runtime& runtime);

Failure noGpu();
Failure badIndex(int index, int count);

} // namespace ckpt::gpu
