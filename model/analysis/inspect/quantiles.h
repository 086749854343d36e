#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/values/tensor_reader.h"

namespace ckpt {

/// For each share from 0 to 1, the finite value at that rank, rounded down: NumPy's method "lower". It is exact, in
/// two passes for floats of up to 32 bits and four for the rest. Empty where no value is finite.
std::vector<double> quantilesOf(const TensorReader& reader, std::span<const double> shares,
                                const Execution& execution = {});

} // namespace ckpt
