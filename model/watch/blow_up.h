#pragma once

#include "model/watch/series_index.h"

namespace ckpt::watch {

/// The finding against a save whose weights are orders of magnitude larger than in the healthy ones before it.
std::optional<Finding> blowUpOf(const Save& save, const HealthyNeighbours& neighbours);

} // namespace ckpt::watch
