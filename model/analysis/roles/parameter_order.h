#pragma once

#include "model/core/manifest.h"

namespace ckpt {

/// `weights` in the order in which an optimizer with this many groups was given them. Empty if that is not known.
std::vector<NodeId> parametersInOrder(const Manifest& checkpoint, std::span<const NodeId> weights, std::size_t groups);

} // namespace ckpt
