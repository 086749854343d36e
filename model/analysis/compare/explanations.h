#pragma once

#include "model/analysis/compare/comparison.h"
#include "model/analysis/statistics/parallel.h"
#include "model/values/tensor_reader.h"

/// What lies behind a difference. Each reads the pair again, and only where its figures suggest it.
namespace ckpt {

/// Set if every element of one side is exactly that of the other, rounded.
std::optional<Rounding> roundingBetween(const TensorReader& a, const TensorReader& b, const Difference& difference,
                                        const Execution& execution);

/// Empty unless the shapes differ in one axis alone.
std::optional<Difference> commonDifference(const TensorReader& a, const TensorReader& b, const Tolerance& tolerance,
                                           const Execution& execution);

} // namespace ckpt
