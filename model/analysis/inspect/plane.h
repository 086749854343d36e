#pragma once

#include "model/core/conventions.h"
#include "model/values/indices.h"

namespace ckpt {

struct MatrixCell {
    std::uint64_t row = 0;
    std::uint64_t column = 0;

    bool operator==(const MatrixCell&) const = default;
};

/// Consecutive rows or columns.
struct Stretch {
    std::uint64_t first = 0;
    std::uint64_t count = 0;

    std::uint64_t end() const { return first + count; }
    bool contains(std::uint64_t place) const { return place >= first && place < end(); }
    bool operator==(const Stretch&) const = default;
};

struct MatrixRegion {
    Stretch rows{};
    Stretch columns{};
};

/// A tensor of any rank seen as a matrix.
struct Plane {
    Shape shape{};
    Shape index{}; ///< Where the axes that are not shown stand.

    /// From the slowest to the fastest. With two, the first numbers the tiles.
    std::vector<std::size_t> rowAxes{};
    std::vector<std::size_t> columnAxes{};

    /// The two axes that vary fastest in the framework's order: those of one filter, in a convolution kernel.
    /// A vector is a column.
    static Plane of(const Shape& shape, AxisOrder order);

    /// With up to two more axes laid out as a grid of tiles.
    Plane tiled() const;

    std::uint64_t rows() const;
    std::uint64_t columns() const;
    bool shows(std::size_t axis) const;

    /// Whether the two differ at most in the slice.
    bool hasAxesOf(const Plane& other) const;

    Shape indexOf(MatrixCell cell) const;
    MatrixCell cellOf(const Shape& element) const;

    bool operator==(const Plane&) const = default;
};

} // namespace ckpt
