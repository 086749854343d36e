#include "model/codecs/numpy/element_type.h"

#include "model/core/name_table.h"

#include <charconv>

namespace ckpt::numpy {
namespace {

constexpr auto codes = nameTable<DType>({
    {"b1", DType::Bool},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"u1", DType::UInt8},
    {"u2", DType::UInt16},
    {"u4", DType::UInt32},
    {"u8", DType::UInt64},
    {"f2", DType::Float16},
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"c8", DType::Complex64},
    {"c16", DType::Complex128},
});

bool isOneOf(char letter, std::string_view letters)
{
    return letters.find(letter) != std::string_view::npos;
}

} // namespace

std::optional<ElementType> ElementType::parse(std::string_view text)
{
    ElementType type;
    if (!text.empty() && isOneOf(text.front(), "<>|=")) {
        type.byteOrder = text.front() == '>' ? std::endian::big : std::endian::little;
        text.remove_prefix(1);
    }
    text = text.substr(0, text.find('[')); // A date ends with its unit: "M8[ns]".
    if (text.empty() || !isOneOf(text.front(), "biufcmMOSUV"))
        return std::nullopt;
    type.kind = text.front();

    std::uint32_t count = sizeof(std::uint64_t); // Only objects go without a number.
    const auto [end, failure] = std::from_chars(text.begin() + 1, text.end(), count);
    if (end != text.end() || (failure != std::errc() && text != "O"))
        return std::nullopt;
    type.size = type.kind == 'U' ? std::uint64_t{4} * count : count;
    type.dtype = codes.meaningOf(text).value_or(DType::Unknown);
    return type;
}

std::string typeStringOf(DType dtype)
{
    const std::string_view code = codes.nameOf(dtype);
    if (code.empty())
        return {};
    return (sizeOf(dtype) == 1 ? "|" : "<") + std::string(code);
}

} // namespace ckpt::numpy
