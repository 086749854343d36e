#include "model/formats/jld2/messages.h"

#include <array>

namespace ckpt::jld2::spell {
namespace {

using Class = Datatype::Class;

constexpr std::uint8_t layoutVersion = 4;

struct FloatLayout {
    std::string_view name;
    std::uint64_t bits;
    std::uint64_t exponentBits;
};

constexpr auto floatLayouts =
    std::to_array<FloatLayout>({{"Core.Float16", 16, 5}, {"Core.Float32", 32, 8}, {"Core.Float64", 64, 11}});

/// JLD2 accepts only version 3.
Draft typeStart(Class typeClass, std::uint64_t flags, std::uint64_t size)
{
    return Draft().number(0x30 | indexOf(typeClass), 1).number(flags, 3).number(size, 4);
}

std::string integerType(Class typeClass, std::uint64_t bits, bool isSigned)
{
    return typeStart(typeClass, isSigned ? 0x08 : 0, bits / 8).zeros(2).number(bits, 2).bytes();
}

std::string floatType(const FloatLayout& layout)
{
    const std::uint64_t mantissaBits = layout.bits - 1 - layout.exponentBits;
    const std::uint64_t flags = 0x20 | (layout.bits - 1) << 8; // An implied leading 1, and the place of the sign.
    Draft type = typeStart(Class::FloatingPoint, flags, layout.bits / 8).zeros(2).number(layout.bits, 2);
    type.number(mantissaBits, 1).number(layout.exponentBits, 1).zeros(1).number(mantissaBits, 1);
    return type.number((1U << (layout.exponentBits - 1)) - 1, 4).bytes();
}

Draft& appendReversed(Draft& draft, const Shape& shape)
{
    for (std::size_t axis = shape.size(); axis-- > 0;)
        draft.number(shape[axis], 8);
    return draft;
}

Draft dataspace(const Dataspace& space)
{
    Draft draft = Draft().number(2, 1).number(space.shape.size(), 1).zeros(1).number(indexOf(space.kind), 1);
    return appendReversed(draft, space.shape);
}

Draft layoutStart(LayoutClass layoutClass)
{
    return Draft().number(layoutVersion, 1).number(indexOf(layoutClass), 1);
}

} // namespace

TypeUse TypeUse::committed(Label label)
{
    return {Draft("\x03\x02").address(label), true}; // The version, and "in another object's header".
}

std::string numberType(std::string_view juliaName)
{
    for (const FloatLayout& layout : floatLayouts) {
        if (juliaName == layout.name)
            return floatType(layout);
    }
    for (const std::uint64_t bits : {8, 16, 32, 64, 128}) {
        const bool isSigned = juliaName == "Core.Int" + std::to_string(bits);
        if (isSigned || juliaName == "Core.UInt" + std::to_string(bits))
            return integerType(Class::FixedPoint, bits, isSigned);
    }
    return juliaName == "Core.Bool" ? integerType(Class::BitField, 8, false) : std::string();
}

std::string opaqueType(std::uint64_t size)
{
    return typeStart(Class::Opaque, 0, size).bytes();
}

std::string referenceType()
{
    return typeStart(Class::Reference, 0, Datatype::referenceSize).bytes();
}

std::string textType()
{
    constexpr std::uint64_t paddedUtf8 = 0x0111;
    return typeStart(Class::VariableLength, paddedUtf8, Datatype::variableLengthSize)
        .text(numberType("Core.UInt8"))
        .bytes();
}

std::string sequenceType(std::string_view element)
{
    return typeStart(Class::VariableLength, 0, Datatype::variableLengthSize).text(element).bytes();
}

std::string compoundType(std::span<const Member> members)
{
    const auto sizeOfMember = [](const Member& member) { return load<std::uint32_t>(asBytes(member.datatype), 4); };
    std::uint64_t size = 0;
    for (const Member& member : members)
        size += sizeOfMember(member);
    Draft type = typeStart(Class::Compound, members.size(), size);
    std::uint64_t offset = 0;
    for (const Member& member : members) {
        type.text(member.name).zeros(1).number(offset, memberOffsetWidth(size)).text(member.datatype);
        offset += sizeOfMember(member);
    }
    return type.bytes();
}

Draft message(MessageType type, const Draft& body, std::uint8_t flags)
{
    if (body.size() > UINT16_MAX)
        throw Error(ErrorKind::Refused,
                    "A name, or the fields of a tuple, would take more than the 64 KiB that JLD2 allows.");
    return Draft().number(indexOf(type), 1).number(body.size(), 2).number(flags, 1).append(body);
}

Draft attribute(std::string_view name, const TypeUse& type, const Dataspace& space, const Draft& data)
{
    const Draft shape = dataspace(space);
    Draft body = Draft().number(2, 1).number(type.isShared ? 1 : 0, 1);
    body.number(name.size() + 1, 2).number(type.draft.size(), 2).number(shape.size(), 2);
    return message(MessageType::Attribute, body.text(name).zeros(1).append(type.draft).append(shape).append(data));
}

Draft link(std::string_view name, Label target)
{
    constexpr std::uint64_t hasCharacterSet = 0x10;
    const std::size_t width = name.size() <= UINT8_MAX ? 1 : 2;
    Draft body = Draft().number(1, 1).number(hasCharacterSet | (width - 1), 1).number(1, 1); // UTF-8.
    return message(MessageType::Link, body.number(name.size(), width).text(name).address(target));
}

Draft groupStart()
{
    // No heap and no tree: the links are messages of this header.
    const Draft linkInfo = Draft().zeros(2).number(undefinedAddress, 8).number(undefinedAddress, 8);
    return message(MessageType::LinkInfo, linkInfo).append(message(MessageType::GroupInfo, Draft().zeros(2)));
}

Draft datasetStart(const TypeUse& type, const Dataspace& space, const Draft& attributes)
{
    constexpr std::uint8_t constant = 0x01;
    constexpr std::uint8_t shared = 0x02;
    return message(MessageType::FillValue, Draft("\x03\x09")) // Allocated early, and never filled.
        .append(message(MessageType::Dataspace, dataspace(space)))
        .append(attributes)
        .append(message(MessageType::Datatype, type.draft, type.isShared ? constant | shared : constant));
}

Draft compactLayout(const Draft& values)
{
    return message(MessageType::DataLayout, layoutStart(LayoutClass::Compact).number(values.size(), 2).append(values));
}

Draft contiguousLayout(Label values, std::uint64_t size)
{
    return message(MessageType::DataLayout, layoutStart(LayoutClass::Contiguous).address(values).number(size, 8));
}

Draft chunkLayout(Label chunk, std::uint64_t size, const Shape& shape, std::uint64_t elementSize)
{
    constexpr std::uint64_t isFiltered = 0x02;
    constexpr std::uint64_t singleChunk = 1;
    Draft body = layoutStart(LayoutClass::Chunked).number(isFiltered, 1).number(shape.size() + 1, 1).number(8, 1);
    appendReversed(body, shape).number(elementSize, 8).number(singleChunk, 1);
    return message(MessageType::DataLayout, body.number(size, 8).zeros(4).address(chunk));
}

Draft roomToContinue()
{
    return message(MessageType::Nil, Draft().zeros(2 * sizeof(Address)));
}

} // namespace ckpt::jld2::spell
