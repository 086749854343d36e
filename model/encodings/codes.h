#pragma once

#include "model/encodings/expansion.h"
#include "model/encodings/floats.h"

/// The ways in which codes lie in bytes.
namespace ckpt::encodings {

/// Each byte stands for an entry of the table.
Floats lookedUp(SharedBytes bytes, const std::array<float, 256>& table);

Floats nibbles(SharedBytes bytes, const Nibbles& meaning);

/// Those, with each run of them multiplied by the next of `scales`.
Floats scaledNibbles(SharedBytes bytes, const Nibbles& meaning, std::uint64_t runLength, Floats scales);

/// Unsigned numbers as a little-endian stream of bits along each row, so that a code can cross a byte or a word.
struct BitRows {
    unsigned bits = 0; ///< From 1 to 8.
    std::uint64_t length = 0;
    std::uint64_t rowBytes = 0; ///< With any padding.
    int offset = 0;             ///< Added to each.
};

Floats bitRows(SharedBytes bytes, const BitRows& layout);

/// The same stream down each column of a matrix of 32-bit words, which is `width` wide.
Floats bitColumns(SharedBytes words, unsigned bits, std::uint64_t width, int offset = 0);

/// Calls `visit(row, column, part)` for the part of `out` that lies in each row.
void forEachRow(std::uint64_t rowLength, std::uint64_t first, std::span<float> out, const auto& visit)
{
    while (!out.empty()) {
        const std::uint64_t count = std::min<std::uint64_t>(rowLength - first % rowLength, out.size());
        visit(first / rowLength, first % rowLength, out.first(count));
        first += count;
        out = out.subspan(count);
    }
}

} // namespace ckpt::encodings
