#include "model/codecs/numpy/text_array.h"

#include "model/core/utf8.h"
#include "model/io/checked.h"

namespace ckpt::numpy {
namespace {

constexpr std::uint64_t mostTexts = 250'000;

/// Bytes or UTF-32, padded with zeros.
Value textOf(const ElementType& type, ByteSpan element)
{
    std::string text(type.kind == 'S' ? asText(element) : "");
    for (std::size_t at = 0; type.kind == 'U' && at < element.size(); at += sizeof(std::uint32_t)) {
        const auto letter = load<std::uint32_t>(element, at);
        appendUtf8(text, type.byteOrder == std::endian::big ? __builtin_bswap32(letter) : letter);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    return Value::ofText(std::move(text));
}

/// Where the element at a row-major `position` is stored.
std::uint64_t placeOf(std::uint64_t position, const Shape& shape, const Strides& strides)
{
    std::uint64_t place = 0;
    for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
        place += position % shape[axis] * strides[axis];
    return place;
}

} // namespace

std::optional<Value> readTexts(const ElementType& type, const Shape& shape, const Strides& strides,
                               const ByteSource& values)
{
    const std::uint64_t count = elementCount(shape);
    if (values.size() != checkedMultiply(count, type.size))
        throw Error(ErrorKind::Malformed, "An array's bytes do not match its shape.");
    if (values.size() > mostTextBytes || count > mostTexts)
        return std::nullopt;

    const Bytes bytes = values.read({0, values.size()});
    if (shape.empty())
        return textOf(type, bytes);
    std::vector<Value> texts;
    texts.reserve(count);
    for (std::uint64_t position = 0; position < count; ++position)
        texts.push_back(
            textOf(type, ByteSpan(bytes).subspan(placeOf(position, shape, strides) * type.size, type.size)));
    return Value::ofList(std::move(texts));
}

} // namespace ckpt::numpy
