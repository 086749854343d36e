#include "model/core/value.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace ckpt {
namespace {

std::string integerText(const Value& value)
{
    if (value.dtype == DType::Bool)
        return value.integer != 0 ? "true" : "false";
    return value.dtype == DType::UInt64 ? std::to_string(static_cast<std::uint64_t>(value.integer))
                                        : std::to_string(value.integer);
}

/// The shortest text that reads back as the same number, at the precision that it was saved in.
std::string realText(const Value& value)
{
    if (std::isnan(value.real))
        return "NaN";
    if (std::isinf(value.real))
        return value.real > 0 ? "Inf" : "-Inf";
    std::array<char, 32> buffer = {};
    constexpr std::chars_format format = std::chars_format::general;
    char* end = value.dtype == DType::Float64
                    ? std::to_chars(buffer.begin(), buffer.end(), value.real, format).ptr
                    : std::to_chars(buffer.begin(), buffer.end(), static_cast<float>(value.real), format).ptr;
    const std::string text(buffer.data(), end);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string itemsText(const std::vector<Value>& items, std::size_t mostItems)
{
    std::string text;
    for (std::size_t i = 0; i < std::min(items.size(), mostItems); ++i)
        text.append(i > 0 ? ", " : "").append(items[i].toString(mostItems));
    return items.size() > mostItems ? text + ", … " + std::to_string(items.size()) + " items" : text;
}

/// Wide enough to hold every 64-bit integer and every double exactly.
long double exactly(const Value& number)
{
    if (number.kind == Value::Kind::Real)
        return number.real;
    if (number.dtype == DType::UInt64)
        return static_cast<std::uint64_t>(number.integer);
    return number.integer;
}

Value::Kind kindWithSymbolAsText(const Value& value)
{
    return value.kind == Value::Kind::Symbol ? Value::Kind::Text : value.kind;
}

} // namespace

Value Value::ofInteger(std::int64_t number, DType dtype)
{
    return {.kind = Kind::Integer, .dtype = dtype, .integer = number};
}

Value Value::ofReal(double number, DType dtype)
{
    return {.kind = Kind::Real, .dtype = dtype, .real = number};
}

std::string Value::toString(std::size_t mostItems) const
{
    switch (kind) {
    case Kind::None: return "none";
    case Kind::Integer: return integerText(*this);
    case Kind::Real: return realText(*this);
    case Kind::Symbol: return ":" + text;
    case Kind::Tuple: return "(" + itemsText(items, mostItems) + ")";
    case Kind::List: return "[" + itemsText(items, mostItems) + "]";
    case Kind::Text:
    case Kind::Opaque: break;
    }
    return text;
}

std::uint64_t Value::footprint() const
{
    std::uint64_t bytes = sizeof(Value) + text.size() + (stored ? stored->size() : 0);
    for (const Value& item : items)
        bytes += item.footprint();
    return bytes;
}

bool sameValue(const Value& a, const Value& b)
{
    if (a.isNumber() && b.isNumber())
        return exactly(a) == exactly(b) || (std::isnan(a.real) && std::isnan(b.real));
    if (a.isSequence() && b.isSequence())
        return std::ranges::equal(a.items, b.items, sameValue);
    return kindWithSymbolAsText(a) == kindWithSymbolAsText(b) && a.text == b.text;
}

} // namespace ckpt
