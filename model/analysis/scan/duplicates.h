#pragma once

#include "model/analysis/scan/scan_results.h"
#include "model/analysis/statistics/parallel.h"
#include "model/core/checkpoint.h"

namespace ckpt {

/// A finding for each of these tensors that the checkpoint holds a second time with other values.
std::vector<Finding> compareDuplicates(const Checkpoint& checkpoint, std::span<const SharedTensorResult> tensors,
                                       const Execution& execution);

} // namespace ckpt
