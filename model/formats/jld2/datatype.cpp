#include "model/formats/jld2/datatype.h"

#include "model/core/limits.h"
#include "model/io/cursor.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::jld2 {
namespace {

using Class = Datatype::Class;

class DatatypeParser {
public:
    explicit DatatypeParser(std::string_view bytes) : m_bytes(bytes), m_cursor(asBytes(bytes)) {}

    Datatype parse()
    {
        const NestingGuard guard(m_depth);
        const std::uint64_t start = m_cursor.position();
        const auto classAndVersion = m_cursor.read<std::uint8_t>();
        const std::uint64_t flags = m_cursor.readUnsigned(3);
        Datatype type = {.typeClass = static_cast<Class>(classAndVersion & 0x0F),
                         .size = m_cursor.read<std::uint32_t>()};
        type.isBigEndian = type.isNumber() && (flags & 0x01) != 0;
        type.isSigned = type.typeClass == Class::FixedPoint && (flags & 0x08) != 0;
        switch (type.typeClass) {
        case Class::FixedPoint:
        case Class::BitField: m_cursor.skip(4); break;
        case Class::FloatingPoint: m_cursor.skip(12); break;
        case Class::Opaque: m_cursor.skip(flags & 0xFF); break;
        case Class::String: break;
        case Class::Reference: require(type.size == Datatype::referenceSize); break;
        case Class::Compound: parseMembers(type, flags & 0xFFFF, classAndVersion >> 4); break;
        case Class::VariableLength:
            type.isText = (flags & 0x0F) == 1;
            type.members.push_back(parse());
            require(type.size == Datatype::variableLengthSize && type.members.front().size > 0);
            break;
        default: throw Error(ErrorKind::Unsupported, "It has an HDF5 datatype that JLD2 does not write.");
        }
        type.message = m_bytes.substr(start, m_cursor.position() - start);
        return type;
    }

private:
    static void require(bool isValid)
    {
        if (!isValid)
            throw Error(ErrorKind::Malformed, "A datatype has an impossible layout.");
    }

    void parseMembers(Datatype& compound, std::uint64_t count, int version)
    {
        // JLD2 0.4.51 and 0.4.52 write the layout of version 3, and call it 0.
        if (version == 1 || version == 2)
            throw Error(ErrorKind::Unsupported, "It has a kind of HDF5 compound that JLD2 does not write.");
        std::uint64_t end = 0;
        while (compound.members.size() < count) {
            std::string name = m_cursor.readUntil('\0');
            const auto offset = static_cast<std::uint32_t>(m_cursor.readUnsigned(memberOffsetWidth(compound.size)));
            Datatype& member = compound.members.emplace_back(parse());
            member.name = std::move(name);
            member.offset = offset;
            require(offset >= end && member.size > 0);
            end = std::uint64_t{offset} + member.size;
        }
        require(count > 0 && end <= compound.size);
    }

    std::string_view m_bytes;
    Cursor m_cursor;
    std::size_t m_depth = 0;
};

} // namespace

Datatype Datatype::parse(std::string_view bytes)
{
    return DatatypeParser(bytes).parse();
}

bool Datatype::isNumber() const
{
    return typeClass == Class::FixedPoint || typeClass == Class::FloatingPoint || typeClass == Class::BitField;
}

bool Datatype::isSelfContained() const
{
    return typeClass != Class::Reference && typeClass != Class::VariableLength &&
           std::ranges::all_of(members, &Datatype::isSelfContained);
}

std::size_t memberOffsetWidth(std::uint64_t compoundSize)
{
    if (compoundSize <= UINT8_MAX)
        return 1;
    return compoundSize <= UINT16_MAX ? 2 : 4; // HDF5 itself would use 3 where JLD2 uses 4.
}

} // namespace ckpt::jld2
