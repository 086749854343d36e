#pragma once

#include "model/core/storage.h"

namespace ckpt {

/// Elements at regular steps in a byte source, with no opinion on what they mean.
struct StridedArray {
    SharedBytes source;
    std::uint64_t byteOffset = 0;
    std::size_t elementSize = 1;
    Shape shape{};
    Strides strides{};

    /// Whether row-major order is the order in the source, with no gaps.
    bool isContiguous() const;

    void permute(std::span<const std::size_t> axes);
    void slice(std::size_t axis, std::uint64_t first, std::uint64_t count);

    /// Fills `out` with elements in row-major order, from the `first` on. It reads little more than it needs.
    void read(std::uint64_t first, std::span<std::byte> out) const;
};

} // namespace ckpt
