#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/watch/types/save.h"

namespace ckpt::watch {

/// Reads both saves again. Only cancelling throws.
Movement measureMovement(const Save& earlier, const Save& later, const Execution& execution);

} // namespace ckpt::watch
