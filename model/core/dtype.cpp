#include "model/core/dtype.h"

#include <algorithm>
#include <array>

namespace ckpt {
namespace {

constexpr auto table = std::to_array<DTypeInfo>({
    {DType::Bool, "bool", "bool", DTypeKind::Bool, 1, DType::Bool},
    {DType::Int8, "int8", "i8", DTypeKind::Signed, 1, DType::Int8},
    {DType::Int16, "int16", "i16", DTypeKind::Signed, 2, DType::Int16},
    {DType::Int32, "int32", "i32", DTypeKind::Signed, 4, DType::Int32},
    {DType::Int64, "int64", "i64", DTypeKind::Signed, 8, DType::Int64},
    {DType::UInt8, "uint8", "u8", DTypeKind::Unsigned, 1, DType::UInt8},
    {DType::UInt16, "uint16", "u16", DTypeKind::Unsigned, 2, DType::UInt16},
    {DType::UInt32, "uint32", "u32", DTypeKind::Unsigned, 4, DType::UInt32},
    {DType::UInt64, "uint64", "u64", DTypeKind::Unsigned, 8, DType::UInt64},
    {DType::Float8E4M3Fn, "float8_e4m3fn", "e4m3", DTypeKind::Float, 1, DType::Float8E4M3Fn},
    {DType::Float8E4M3Fnuz, "float8_e4m3fnuz", "e4m3uz", DTypeKind::Float, 1, DType::Float8E4M3Fnuz},
    {DType::Float8E5M2, "float8_e5m2", "e5m2", DTypeKind::Float, 1, DType::Float8E5M2},
    {DType::Float8E5M2Fnuz, "float8_e5m2fnuz", "e5m2uz", DTypeKind::Float, 1, DType::Float8E5M2Fnuz},
    {DType::Float8E8M0Fnu, "float8_e8m0fnu", "e8m0", DTypeKind::Float, 1, DType::Float8E8M0Fnu},
    {DType::Float16, "float16", "f16", DTypeKind::Float, 2, DType::Float16},
    {DType::BFloat16, "bfloat16", "bf16", DTypeKind::Float, 2, DType::BFloat16},
    {DType::Float32, "float32", "f32", DTypeKind::Float, 4, DType::Float32},
    {DType::Float64, "float64", "f64", DTypeKind::Float, 8, DType::Float64},
    {DType::Complex32, "complex32", "c32", DTypeKind::Complex, 4, DType::Float16},
    {DType::Complex64, "complex64", "c64", DTypeKind::Complex, 8, DType::Float32},
    {DType::Complex128, "complex128", "c128", DTypeKind::Complex, 16, DType::Float64},
    {DType::QInt8, "qint8", "qi8", DTypeKind::Quantized, 1, DType::Int8},
    {DType::QUInt8, "quint8", "qu8", DTypeKind::Quantized, 1, DType::UInt8},
    {DType::QInt32, "qint32", "qi32", DTypeKind::Quantized, 4, DType::Int32},
    {DType::Unknown, "unknown", "?", DTypeKind::Unknown, 1, DType::Unknown},
});

static_assert(table.size() == static_cast<std::size_t>(DType::Unknown) + 1);
static_assert(std::ranges::is_sorted(table, {}, &DTypeInfo::dtype));

} // namespace

const DTypeInfo& infoOf(DType dtype)
{
    return table.at(static_cast<std::size_t>(dtype));
}

std::span<const DTypeInfo> knownDTypes()
{
    return std::span(table).first(table.size() - 1);
}

std::optional<DType> dtypeNamed(std::string_view name)
{
    const std::span<const DTypeInfo> known = knownDTypes();
    const auto match = std::ranges::find(known, name, &DTypeInfo::name);
    return match == known.end() ? std::nullopt : std::optional(match->dtype);
}

bool isInteger(DType dtype)
{
    const DTypeKind kind = kindOf(dtype);
    return kind == DTypeKind::Bool || kind == DTypeKind::Signed || kind == DTypeKind::Unsigned;
}

} // namespace ckpt
