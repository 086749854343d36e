#pragma once

#include "model/core/tensor.h"

namespace ckpt {

/// Between a position in row-major order and an index counted from 0.
Shape indexAt(const Shape& shape, std::uint64_t position);
std::uint64_t positionAt(const Shape& shape, const Shape& index);

/// "[3, 17]", with `firstIndex` added to each number.
std::string indexText(const Shape& index, std::uint64_t firstIndex = 0);

} // namespace ckpt
