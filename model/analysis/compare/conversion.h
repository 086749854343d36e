#pragma once

#include "model/core/tensor.h"

namespace ckpt {

class TensorReader;

/// What a converter did to a tensor. A comparison undoes it, and gives shapes and indices as the original has them.
struct Conversion {
    std::optional<std::uint64_t> expert{}; ///< It is this one of those that were stacked along a new first axis.
    std::uint64_t interleavedHeads = 0;    ///< In each of this many heads, the two halves of the rows now alternate.
    bool isTransposed = false;
    bool hasOneAdded = false; ///< Only to float32.

    Shape undo(Shape shape) const;
    TensorReader undo(TensorReader converted) const;

    auto operator<=>(const Conversion&) const = default;
};

} // namespace ckpt
