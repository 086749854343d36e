#pragma once

#include "model/export/decisions.h"

namespace ckpt {

/// Whether a packed tensor goes into the target as its codes and scales.
bool staysPacked(const Tensor& tensor, const ExportRequest& request, const Format& target, Route route);

/// Settles which of `tensors` are unpacked or get another dtype, and says so. Refuses where a value would overflow.
void decideCasts(const Checkpoint& source, const ScanResults& results, std::span<const TensorId> tensors,
                 const ExportRequest& request, const Format& target, Route route, Decisions& decisions,
                 ExportPreview& preview);

} // namespace ckpt
