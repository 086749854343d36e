#pragma once

#include "model/watch/run.h"

namespace ckpt::watch {

/// The finding against a save whose weights are orders of magnitude larger than in the healthy ones before it.
std::optional<Finding> blowUpOf(const Save& save, const Run& run);

/// The healthy save that follows this one in its run, or null. What is now known may count against it.
SharedSave healthySuccessorOf(const Save& save, const Run& run);

} // namespace ckpt::watch
