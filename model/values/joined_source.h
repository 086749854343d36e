#pragma once

#include "model/values/tensor_reader.h"

namespace ckpt {

/// A box within a tensor, and its elements.
struct PlacedValues {
    Shape offset;
    TensorReader values;
};

/// The elements of a tensor in row-major order, read from its pieces on demand. The pieces must have one dtype, and
/// cover `shape` exactly once.
SharedBytes joined(const Shape& shape, std::span<const PlacedValues> pieces);

} // namespace ckpt
