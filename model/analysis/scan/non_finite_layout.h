#pragma once
#include "model/analysis/scan/scan_results.h"
#include "model/core/checkpoint.h"

#include <stop_token>

namespace ckpt {

/// Reads the tensor again, but only if it has a mask or is small.
NonFiniteLayout nonFiniteLayoutOf(const Checkpoint& checkpoint, TensorId id, const Summary& summary,
                                  const std::stop_token& stop);

} // namespace ckpt
