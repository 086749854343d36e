#pragma once

#include "model/analysis/overview/overview.h"

namespace ckpt {

/// The few cells that are furthest from their siblings. They are worth a look, and are no findings.
std::vector<Overview::Standout> standoutsIn(const Overview& overview);

} // namespace ckpt
