#pragma once

#include "model/analysis/inspect/plane.h"
#include "model/analysis/statistics/parallel.h"

namespace ckpt {

class TensorReader;

/// What stands for the finite values of a block.
enum class Aggregate : std::uint8_t { Largest, Mean, RootMeanSquare };

/// Rows or columns cut into equal blocks. The last may be shorter.
struct BlockAxis {
    Stretch stretch{};
    std::uint64_t step = 1;

    /// About `mostBlocks` that cover `wanted`, on an axis of `length`. They start at multiples of their size, so that
    /// they stay the same while the view pans.
    static BlockAxis over(Stretch wanted, std::uint64_t length, std::uint64_t mostBlocks);

    std::size_t blocks() const { return (stretch.count + step - 1) / step; }
    Stretch block(std::size_t number) const;
    std::size_t blockOf(std::uint64_t place) const { return (place - stretch.first) / step; }

    bool operator==(const BlockAxis&) const = default;
};

struct GridBlock {
    double sum = 0;
    double squares = 0;
    double largest = 0; ///< In magnitude, with its sign.
    double lastNonFinite = 0;
    std::uint64_t finite = 0;
    std::uint64_t nonFinite = 0;

    /// Where nothing is finite, it is one of the values that are not.
    double value(Aggregate aggregate) const;
};

/// A part of a matrix at the resolution of a screen.
struct Grid {
    BlockAxis rows{};
    BlockAxis columns{};
    std::vector<GridBlock> blocks{}; ///< Row by row.

    const GridBlock& at(std::size_t row, std::size_t column) const { return blocks[row * columns.blocks() + column]; }
    bool isExact() const { return rows.step == 1 && columns.step == 1; }
};

/// Reads each element of that part once, in the order of the file, and holds only a few megabytes at a time.
Grid gridOf(const TensorReader& matrix, const BlockAxis& rows, const BlockAxis& columns,
            const Execution& execution = {});

} // namespace ckpt
