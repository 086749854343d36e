#pragma once

#include "model/encodings/floats.h"

namespace ckpt::tflite {

/// A sparse tensor is a tree with a level for each axis, and for each axis of its blocks. Its leaves are the values.
struct SparseLevel {
    std::uint64_t length = 0;
    std::uint64_t stride = 0; ///< In the dense tensor.

    /// Where a level lists only some indices: the range of those below each node of the level above.
    std::optional<TensorReader> starts{};
    std::optional<TensorReader> indices{};
};

/// The levels in the file's `order`, without their indices. Each of the `blockedAxes` has one more, after all axes.
/// `sizes` are the file's for each level, of which only the blocks' count. Throws if these do not fit together.
std::vector<SparseLevel> levelsOf(const Shape& shape, std::span<const std::int32_t> order,
                                  std::span<const std::int32_t> blockedAxes, std::span<const std::int32_t> sizes);

/// With zeros between the values. The indices are read when they are first needed.
encodings::Floats densified(encodings::Floats values, std::uint64_t valueCount, std::vector<SparseLevel> levels);

} // namespace ckpt::tflite
