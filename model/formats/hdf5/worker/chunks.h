#pragma once

#include "model/formats/hdf5/worker/library.h"

namespace ckpt::hdf5 {

/// A rectangular part of a dataset.
struct Box {
    Shape start;
    Shape size;
};

/// How a dataset is cut into the chunks that the library decompresses as wholes.
class ChunkGrid {
public:
    explicit ChunkGrid(hid_t dataset);

    const Shape& shape() const { return m_shape; }
    std::uint64_t elementSize() const { return m_elementSize; }

    /// In bytes. 0 where there are no chunks.
    std::uint64_t chunkSize() const { return m_chunkSize; }

    /// The bytes of the chunks that reading in row-major order keeps coming back to, until it has finished them all.
    std::uint64_t slabSize() const;

    /// The largest box of at most `count` elements that starts at the element `first` and has no gaps in row-major
    /// order.
    Box runAt(std::uint64_t first, std::uint64_t count) const;

    /// Such a box around the element `first`, which ends with its slab or earlier.
    Box bandAround(std::uint64_t first, std::uint64_t count) const;

    /// Two parts that share no chunk, or nothing if the box has few enough chunks for one read.
    std::optional<std::pair<Box, Box>> split(const Box& box) const;

    std::uint64_t positionOf(const Shape& index) const;

private:
    std::size_t firstThickAxis() const;

    Shape m_shape;
    Strides m_strides;
    Shape m_chunk;
    std::uint64_t m_elementSize;
    std::uint64_t m_chunkSize = 0;
};

} // namespace ckpt::hdf5
