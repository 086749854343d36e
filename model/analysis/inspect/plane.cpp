#include "model/analysis/inspect/plane.h"

#include <algorithm>

namespace ckpt {
namespace {

Shape along(const Shape& numbers, std::span<const std::size_t> axes)
{
    Shape picked;
    picked.reserve(axes.size());
    for (const std::size_t axis : axes)
        picked.push_back(numbers[axis]);
    return picked;
}

} // namespace

Plane Plane::of(const Shape& shape, AxisOrder order)
{
    Plane plane = {shape, Shape(shape.size())};
    std::vector<std::size_t> axes;
    axes.reserve(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        axes.push_back(order == AxisOrder::ColumnMajor ? axis : shape.size() - 1 - axis);
    // A 1×1 convolution is a matrix of its channels.
    std::ranges::stable_partition(axes, [&](std::size_t axis) { return shape[axis] > 1; });
    axes.resize(std::min<std::size_t>(axes.size(), 2));
    std::ranges::sort(axes);
    if (!axes.empty())
        plane.rowAxes = {axes[0]};
    if (axes.size() > 1)
        plane.columnAxes = {axes[1]};
    return plane;
}

Plane Plane::tiled() const
{
    std::vector<std::size_t> others;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (!shows(axis) && shape[axis] > 1)
            others.push_back(axis);
    }
    Plane plane = *this;
    if (!others.empty())
        plane.rowAxes.insert(plane.rowAxes.begin(), others[0]);
    if (others.size() > 1)
        plane.columnAxes.insert(plane.columnAxes.begin(), others[1]);
    return plane;
}

std::uint64_t Plane::rows() const
{
    return elementCount(along(shape, rowAxes));
}

std::uint64_t Plane::columns() const
{
    return elementCount(along(shape, columnAxes));
}

bool Plane::shows(std::size_t axis) const
{
    return std::ranges::count(rowAxes, axis) + std::ranges::count(columnAxes, axis) > 0;
}

bool Plane::hasAxesOf(const Plane& other) const
{
    return shape == other.shape && rowAxes == other.rowAxes && columnAxes == other.columnAxes;
}

Shape Plane::indexOf(MatrixCell cell) const
{
    Shape element = index;
    const auto spread = [&](std::span<const std::size_t> axes, std::uint64_t place) {
        const Shape parts = indexAt(along(shape, axes), place);
        for (std::size_t i = 0; i < axes.size(); ++i)
            element[axes[i]] = parts[i];
    };
    spread(rowAxes, cell.row);
    spread(columnAxes, cell.column);
    return element;
}

MatrixCell Plane::cellOf(const Shape& element) const
{
    return {positionAt(along(shape, rowAxes), along(element, rowAxes)),
            positionAt(along(shape, columnAxes), along(element, columnAxes))};
}

} // namespace ckpt
