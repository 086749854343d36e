#pragma once

#include "model/analysis/statistics/histogram.h"
#include "model/values/tensor_reader.h"

/// B - A, for two tensors of one shape, as `subtractElements` defines it.
namespace ckpt {

/// As float64. Elements are read and subtracted only when they are asked for.
TensorReader subtracted(const TensorReader& a, const TensorReader& b);

/// Quicker than the histogram of `subtracted` where the two lie in different orders.
Histogram histogramOfDifference(const TensorReader& a, const TensorReader& b, const Bins& bins,
                                const Execution& execution = {});

} // namespace ckpt
