#pragma once

#include "model/analysis/compare/comparison.h"

namespace ckpt {

/// Sets the `cost` of the pairs that have one, and warns of those that their encodings do not explain.
void judgeQuantization(Comparison& comparison);

} // namespace ckpt
