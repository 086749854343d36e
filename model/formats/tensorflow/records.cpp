#include "model/formats/tensorflow/records.h"

#include "model/io/checked.h"

namespace ckpt::tensorflow {

ElementType ElementType::numbered(std::uint64_t number)
{
    // A quantized type keeps its range in other tensors, so by itself it is an integer.
    static const std::map<std::uint64_t, ElementType> types = {
        {1, {DType::Float32, Floats}},
        {2, {DType::Float64, Doubles}},
        {3, {DType::Int32, Ints}},
        {4, {DType::UInt8, Ints}},
        {5, {DType::Int16, Ints}},
        {6, {DType::Int8, Ints}},
        {7, {DType::Unknown, Strings, "string"}},
        {8, {DType::Complex64, Complex64s}},
        {9, {DType::Int64, Int64s}},
        {10, {DType::Bool, Bools}},
        {11, {DType::Int8, Ints}},
        {12, {DType::UInt8, Ints}},
        {13, {DType::Int32, Ints}},
        {14, {DType::BFloat16, Halves}},
        {15, {DType::Int16, Ints}},
        {16, {DType::UInt16, Ints}},
        {17, {DType::UInt16, Ints}},
        {18, {DType::Complex128, Complex128s}},
        {19, {DType::Float16, Halves}},
        {20, {DType::Unknown, Handles, "resource"}},
        {21, {DType::Unknown, Variants, "variant"}},
        {22, {DType::UInt32, UInt32s}},
        {23, {DType::UInt64, UInt64s}},
        {24, {DType::Float8E5M2, Float8s}},
        {25, {DType::Float8E4M3Fn, Float8s}},
        {26, {DType::Float8E4M3Fnuz, Float8s}},
        {28, {DType::Float8E5M2Fnuz, Float8s}},
    };
    const auto known = types.find(number);
    return known == types.end() ? ElementType{.name = "TensorFlow type " + std::to_string(number)} : known->second;
}

protobuf::Elements ElementType::elements(std::uint64_t count) const
{
    using enum protobuf::WireType;
    switch (field) {
    case Floats: return {Fixed32, sizeOf(dtype), count};
    case Doubles: return {Fixed64, sizeOf(dtype), count};
    case Complex64s:
    case Complex128s:
    case Float8s: return {Sized, sizeOf(dtype), count};
    default: return {Varint, sizeOf(dtype), count};
    }
}

Tensor ElementType::tensorOn(StorageId storage, const Shape& shape, std::uint64_t byteOffset) const
{
    if (dtype == DType::Unknown)
        return {.view = {storage, byteOffset, dtype, shape, Strides(shape.size())}, .foreignDType = name};
    return {.view = TensorView::rowMajor(storage, dtype, shape, byteOffset)};
}

Shape shapeOf(const protobuf::Message& shape)
{
    constexpr std::uint32_t dim = 2;
    Shape lengths;
    shape.forEach(dim, [&](const protobuf::Field& axis) {
        lengths.push_back(checkedUnsigned(static_cast<std::int64_t>(axis.asMessage().numberAt(1))));
        limits::rank.enforce(lengths.size());
    });
    requireNoOverflow({.view = TensorView::rowMajor({}, DType::Complex128, lengths)});
    return lengths;
}

Slice Slice::parse(const protobuf::Message& slice)
{
    enum : std::uint8_t { Start = 1, Length = 2 };
    Slice box;
    slice.forEach(1, [&](const protobuf::Field& extent) {
        const std::optional<protobuf::Field> length = extent.asMessage().find(Length);
        box.start.push_back(checkedUnsigned(static_cast<std::int64_t>(extent.asMessage().numberAt(Start))));
        box.lengths.push_back(length ? static_cast<std::int64_t>(length->asNumber()) : wholeAxis);
        limits::rank.enforce(box.start.size());
    });
    return box;
}

Shape Slice::shapeWithin(const Shape& whole) const
{
    if (lengths.size() != whole.size())
        throw Error(ErrorKind::Malformed, "A slice does not have the axes of its tensor.");
    Shape shape = whole;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (lengths[axis] != wholeAxis)
            shape[axis] = checkedUnsigned(lengths[axis]);
        if (shape[axis] > whole[axis])
            throw Error(ErrorKind::Malformed, "A slice is larger than its tensor.");
    }
    return shape;
}

TensorRecord TensorRecord::parse(const protobuf::Field& field)
{
    enum : std::uint8_t { Type = 1, TensorShape = 2 };
    TensorRecord record;
    record.damage = field.reader->damageIn([&] {
        for (const protobuf::Field& part : field.asMessage()) {
            if (part.number == Type)
                record.type = ElementType::numbered(part.asNumber());
            else if (part.number == TensorShape)
                record.shape = shapeOf(part.asMessage());
            else if (part.number >= Content && part.number <= Float8s)
                record.values[part.number].add(part);
        }
    });
    return record;
}

protobuf::Repeated TensorRecord::itemsOf(ValueField field) const
{
    const auto items = values.find(field);
    return items == values.end() ? protobuf::Repeated() : items->second;
}

} // namespace ckpt::tensorflow
