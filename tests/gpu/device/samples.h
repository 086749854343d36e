#pragma once

#include "model/gpu/client/pipeline.h"

namespace ckpt::test {

/// The same for the same seed.
Bytes randomBytes(std::size_t size, std::uint64_t seed = 1);

/// Elements that leave no class of value out: every pattern of a narrow dtype, and for a wide one random patterns,
/// both zeros, both infinities and NaN. They do not end on a whole word, where the dtype allows that.
Bytes awkwardElements(DType dtype);

TensorReader readerOf(DType dtype, Bytes elements);

/// As `decodeElements` would give it.
double numberOf(const Value& value);

} // namespace ckpt::test
