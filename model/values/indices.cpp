#include "model/values/indices.h"

namespace ckpt {

Shape indexAt(const Shape& shape, std::uint64_t position)
{
    Shape index(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
        index[axis] = position % shape[axis];
    return index;
}

std::uint64_t positionAt(const Shape& shape, const Shape& index)
{
    std::uint64_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        position = position * shape[axis] + index[axis];
    return position;
}

std::string indexText(const Shape& index, std::uint64_t firstIndex)
{
    std::string text;
    for (const std::uint64_t each : index)
        text.append(text.empty() ? "" : ", ").append(std::to_string(each + firstIndex));
    return "[" + text + "]";
}

} // namespace ckpt
