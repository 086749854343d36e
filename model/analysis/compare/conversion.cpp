#include "model/analysis/compare/conversion.h"

#include "model/encodings/floats.h"

#include <algorithm>
#include <array>

namespace ckpt {

Shape Conversion::undo(Shape shape) const
{
    if (expert)
        shape.erase(shape.begin());
    if (isTransposed)
        std::ranges::reverse(shape);
    return shape;
}

TensorReader Conversion::undo(TensorReader converted) const
{
    if (expert)
        return converted.sliced(0, *expert, 1).permuted(std::to_array<std::size_t>({1, 2}));
    const Shape shape = converted.shape();
    if (interleavedHeads > 0) {
        const Shape byHead = {interleavedHeads, shape.front() / interleavedHeads / 2, 2,
                              converted.elementCount() / shape.front()};
        const TensorReader pairs(converted.asBytes(), converted.dtype(), byHead);
        converted = {pairs.permuted(std::to_array<std::size_t>({0, 2, 1, 3})).asBytes(), converted.dtype(), shape};
    }
    if (hasOneAdded) {
        const encodings::Floats less =
            encodings::changed(encodings::floatsOf(converted), [](float gain) { return gain - 1; });
        converted = {encodings::bytesOf(less, converted.elementCount()), DType::Float32, shape};
    }
    return isTransposed ? converted.withAxesReversed() : converted;
}

} // namespace ckpt
