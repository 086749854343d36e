#pragma once

#include "model/encodings/floats.h"

namespace ckpt::encodings {

/// `matrix + scale * left * right` as float32. The two factors are held in memory, and the rest is computed on demand.
TensorReader plusProduct(const TensorReader& matrix, double scale, const TensorReader& left, const TensorReader& right);

} // namespace ckpt::encodings
