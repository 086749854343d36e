#include "model/analysis/inspect/slices.h"

#include "model/io/error.h"
#include "model/values/element.h"

namespace ckpt {

TensorReader matrixOf(const TensorReader& tensor, const Plane& plane)
{
    assert(tensor.shape() == plane.shape);
    TensorReader slice = tensor;
    for (std::size_t axis = 0; axis < plane.shape.size(); ++axis) {
        if (!plane.shows(axis))
            slice = slice.sliced(axis, plane.index[axis], 1);
    }
    std::vector<std::size_t> axes = plane.rowAxes;
    axes.insert(axes.end(), plane.columnAxes.begin(), plane.columnAxes.end());
    slice = slice.permuted(axes);
    if (plane.rowAxes.size() == 1 && plane.columnAxes.size() == 1)
        return slice;
    return {slice.asBytes(), slice.dtype(), {plane.rows(), plane.columns()}};
}

TensorReader partOf(const TensorReader& matrix, Stretch rows, Stretch columns)
{
    return matrix.sliced(0, rows.first, rows.count).sliced(1, columns.first, columns.count);
}

std::vector<Bytes> elementsIn(const TensorReader& matrix, std::span<const MatrixRegion> regions,
                              const std::stop_token& stop)
{
    std::vector<Bytes> elements;
    for (const auto& [rows, columns] : regions) {
        throwIfCancelled(stop);
        const TensorReader part = partOf(matrix, rows, columns);
        part.read(0, elements.emplace_back(part.byteCount()));
    }
    return elements;
}

Value elementAt(const TensorReader& tensor, const Shape& index)
{
    Bytes element(sizeOf(tensor.dtype()));
    tensor.read(positionAt(tensor.shape(), index), element);
    return elementValue(tensor.dtype(), element);
}

} // namespace ckpt
