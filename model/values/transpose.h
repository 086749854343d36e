#pragma once

#include <cstddef>
#include <cstdint>

namespace ckpt {

/// Rows of adjacent elements, `step` bytes apart.
template <typename Byte>
struct Rows {
    Byte* start;
    std::uint64_t step;
};

/// Element `j` of row `i` in `from` becomes element `i` of row `j` in `to`. Elements take 1, 2, 4, 8 or 16 bytes.
void transpose(std::size_t elementSize, std::uint64_t rows, std::uint64_t columns, Rows<const std::byte> from,
               Rows<std::byte> to);

} // namespace ckpt
