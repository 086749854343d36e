#include "model/formats/onnx/tensor_record.h"

#include <array>
#include <charconv>
#include <cmath>

namespace ckpt::onnx {
namespace {

float unsignedLevel(unsigned code, unsigned /*bits*/)
{
    return static_cast<float>(code);
}

float signedLevel(unsigned code, unsigned bits)
{
    return static_cast<float>(code) - static_cast<float>(code >> (bits - 1) << bits);
}

/// A sign, an exponent and a mantissa, with subnormal numbers and neither NaN nor Inf.
template <unsigned ExponentBits>
float floatLevel(unsigned code, unsigned bits)
{
    constexpr int bias = (1 << (ExponentBits - 1)) - 1;
    const unsigned mantissaBits = bits - 1 - ExponentBits;
    const int exponent = static_cast<int>(code >> mantissaBits & ((1U << ExponentBits) - 1));
    const unsigned mantissa = (code & ((1U << mantissaBits) - 1)) + (exponent > 0 ? 1U << mantissaBits : 0);
    const float magnitude =
        std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - bias - static_cast<int>(mantissaBits));
    return code >> (bits - 1) == 0 ? magnitude : -magnitude;
}

/// By number.
constexpr auto elementTypes = std::to_array<ElementType>({
    {},
    {DType::Float32, FloatData},
    {DType::UInt8, Int32Data},
    {DType::Int8, Int32Data},
    {DType::UInt16, Int32Data},
    {DType::Int16, Int32Data},
    {DType::Int32, Int32Data},
    {DType::Int64, Int64Data},
    {DType::Unknown, StringData},
    {DType::Bool, Int32Data},
    {DType::Float16, Int32Data},
    {DType::Float64, DoubleData},
    {DType::UInt32, UInt64Data},
    {DType::UInt64, UInt64Data},
    {DType::Complex64, FloatData},
    {DType::Complex128, DoubleData},
    {DType::BFloat16, Int32Data},
    {DType::Float8E4M3Fn, Int32Data},
    {DType::Float8E4M3Fnuz, Int32Data},
    {DType::Float8E5M2, Int32Data},
    {DType::Float8E5M2Fnuz, Int32Data},
    {DType::Float32, Int32Data, "uint4", 4, unsignedLevel},
    {DType::Float32, Int32Data, "int4", 4, signedLevel},
    {DType::Float32, Int32Data, "float4_e2m1fn", 4, floatLevel<2>},
    {DType::Float8E8M0Fnu, Int32Data},
    {DType::Float32, Int32Data, "uint2", 2, unsignedLevel},
    {DType::Float32, Int32Data, "int2", 2, signedLevel},
    {DType::Float32, Int32Data, "float6_e2m3fn", 6, floatLevel<2>},
    {DType::Float32, Int32Data, "float6_e3m2fn", 6, floatLevel<3>},
});

std::uint64_t decimalIn(std::string_view text)
{
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end())
        throw Error(ErrorKind::Malformed, "The offset or the length of the external data is not a whole number.");
    return number;
}

void readExternalEntry(const protobuf::Message& entry, TensorRecord::External& external)
{
    const std::string key = entry.textAt(1);
    if (key == "location")
        external.location = entry.textAt(2);
    else if (key == "offset")
        external.offset = decimalIn(entry.textAt(2));
    else if (key == "length")
        external.length = decimalIn(entry.textAt(2));
}

void readTensorField(const protobuf::Field& field, TensorRecord& record)
{
    enum : std::uint8_t { Dims = 1, DataType = 2, Part = 3, Name = 8, ExternalData = 13, DataLocation = 14 };
    switch (field.number) {
    case Dims: appendCounts(field, record.shape); break;
    case DataType: record.type = field.asNumber(); break;
    case Part: record.isSegment = true; break;
    case Name: record.name = field.asText(); break;
    case ExternalData: readExternalEntry(field.asMessage(), record.external); break;
    case DataLocation: record.isExternal = field.asNumber() == 1; break;
    default:
        if (field.number <= UInt64Data)
            record.data[field.number].add(field);
    }
}

} // namespace

ElementType ElementType::numbered(std::uint64_t number)
{
    return number < elementTypes.size() ? elementTypes[number] : ElementType();
}

TensorRecord TensorRecord::parse(const protobuf::Field& field)
{
    TensorRecord record = {field.payload};
    record.damage = field.reader->damageIn([&] {
        for (const protobuf::Field& part : field.asMessage())
            readTensorField(part, record);
    });
    return record;
}

protobuf::Repeated TensorRecord::itemsOf(DataField field) const
{
    const auto items = data.find(field);
    return items == data.end() ? protobuf::Repeated() : items->second;
}

} // namespace ckpt::onnx
