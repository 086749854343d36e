#pragma once

#include "model/encodings/floats.h"

/// From codes to weights: `scale * (code - zero) + bias`, where a part of the matrix shares those three.
namespace ckpt::encodings {

/// Each has one element for each part. All but the scales may be null.
struct Affine {
    Floats scales;
    Floats zeros{};
    Floats biases{};
};

/// Equal matrices, one after the other, and the tiles that cover each. The tiles at the far edges may be short.
struct Tiling {
    std::uint64_t rows = 1;
    std::uint64_t columns = 1;
    std::uint64_t tileRows = 1;
    std::uint64_t tileColumns = 1;

    std::uint64_t tilesDown() const { return (rows - 1) / tileRows + 1; }
    std::uint64_t tilesAcross() const { return (columns - 1) / tileColumns + 1; }
};

/// No length of the tiling may be 0.
Floats scaledByTile(Floats codes, const Tiling& tiling, Affine affine);

/// The numbers of groups that are each `length` long, and in order.
Floats groupsOf(std::uint64_t length);

/// For a matrix `width` wide whose rows are in `groupCount` groups, with a part for each group and column.
/// `groups` has that of each row, and one that is out of range is damage.
Floats scaledByGroupOfRows(Floats codes, std::uint64_t width, Floats groups, std::uint64_t groupCount, Affine affine);

/// The same with a part for each row and group of columns.
Floats scaledByGroupOfColumns(Floats codes, std::uint64_t width, Floats groups, std::uint64_t groupCount,
                              Affine affine);

} // namespace ckpt::encodings
