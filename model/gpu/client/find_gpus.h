#pragma once

#include "model/gpu/types/machine.h"

namespace ckpt::gpu {

/// Whatever goes wrong is part of the result; only cancelling throws.
Machine findGpus(const WorkerOptions& options = {}, const std::stop_token& stop = {},
                 FreeMemory freeMemory = FreeMemory::Measure);

} // namespace ckpt::gpu
