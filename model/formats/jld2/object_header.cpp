#include "model/formats/jld2/object_header.h"

#include "model/core/limits.h"
#include "model/io/checked.h"
#include "model/io/cursor.h"

#include <algorithm>

namespace ckpt::jld2 {
namespace {

constexpr std::uint64_t messagePrefixSize = 4;

DatatypeUse parseDatatypeUse(ByteSpan bytes, bool isShared)
{
    if (!isShared)
        return {.message = std::string(asText(bytes))};
    Cursor cursor(bytes);
    cursor.skip(2); // The version, and the kind of sharing.
    return {.committed = cursor.read<Address>()};
}

Dataspace parseDataspace(ByteSpan bytes)
{
    Cursor cursor(bytes);
    const auto version = cursor.read<std::uint8_t>();
    const auto rank = cursor.read<std::uint8_t>();
    cursor.skip(1);
    Dataspace space = {.kind = cursor.read<Dataspace::Kind>()};
    if (version == 1) {
        space.kind = rank == 0 ? Dataspace::Kind::Scalar : Dataspace::Kind::Simple;
        cursor.skip(4);
    }
    if (space.kind > Dataspace::Kind::Null || rank > limits::rank.most)
        throw Error(ErrorKind::Malformed, "A dataspace is not valid.");
    while (space.shape.size() < rank)
        space.shape.insert(space.shape.begin(), cursor.read<std::uint64_t>());
    return space;
}

Attribute parseAttribute(Cursor& cursor)
{
    const auto version = cursor.read<std::uint8_t>();
    const bool isShared = (cursor.read<std::uint8_t>() & 0x01) != 0;
    const auto nameSize = cursor.read<std::uint16_t>();
    const auto datatypeSize = cursor.read<std::uint16_t>();
    const auto dataspaceSize = cursor.read<std::uint16_t>();
    cursor.skip(version == 3 ? 1 : 0);
    const auto part = [&](std::uint64_t size) { return cursor.take(version == 1 ? (size + 7) / 8 * 8 : size); };
    const std::string_view name = asText(part(nameSize));
    DatatypeUse datatype = parseDatatypeUse(part(datatypeSize), isShared);
    Dataspace dataspace = parseDataspace(part(dataspaceSize));
    const ByteSpan data = cursor.take(cursor.remaining());
    return {std::string(name.substr(0, name.find('\0'))), std::move(datatype), std::move(dataspace),
            Bytes(data.begin(), data.end())};
}

Link parseLink(ByteSpan message)
{
    Cursor cursor(message);
    cursor.skip(1);
    const auto flags = cursor.read<std::uint8_t>();
    const bool isHard = (flags & 0x08) == 0 || cursor.read<std::uint8_t>() == 0;
    cursor.skip((flags & 0x04) != 0 ? 8 : 0); // The creation order.
    cursor.skip((flags & 0x10) != 0 ? 1 : 0); // The character set.
    std::string name = cursor.readText(cursor.readUnsigned(1U << (flags & 0x03)));
    if (isHard)
        return {std::move(name), cursor.read<Address>(), {}};
    return {std::move(name), std::nullopt, std::string(asText(message))};
}

/// Fills in all but the filters, which have their own message. `start` is the message's place in the file.
void parseLayout(Cursor& cursor, std::uint64_t start, DataLayout& layout, bool& skipsFilters)
{
    const auto version = cursor.read<std::uint8_t>();
    layout.layoutClass = cursor.read<LayoutClass>();
    if (version >= 3 && layout.layoutClass == LayoutClass::Compact) {
        const ByteRange values = cursor.skip(cursor.read<std::uint16_t>());
        layout.range = {start + values.offset, values.size};
        return;
    }

    Address address = undefinedAddress;
    if (version >= 3 && layout.layoutClass == LayoutClass::Contiguous) {
        address = cursor.read<Address>();
        layout.range.size = cursor.read<std::uint64_t>();
    } else if (version >= 4 && layout.layoutClass == LayoutClass::Chunked) {
        const bool isFiltered = (cursor.read<std::uint8_t>() & 0x02) != 0;
        const std::uint64_t rank = cursor.read<std::uint8_t>();
        cursor.skip(rank * cursor.read<std::uint8_t>());
        if (const bool isSingleChunk = cursor.read<std::uint8_t>() == 1; isSingleChunk && isFiltered) {
            layout.range.size = cursor.read<std::uint64_t>();
            skipsFilters = cursor.read<std::uint32_t>() != 0;
            address = cursor.read<Address>();
        }
    }
    layout.isOneRun = address != undefinedAddress;
    if (layout.isOneRun)
        checkedAdd(layout.range.offset = offsetOf(address), layout.range.size);
}

} // namespace

std::uint64_t offsetOf(Address address)
{
    return checkedAdd(address, textHeaderSize);
}

const Attribute* ObjectHeader::attribute(std::string_view name) const
{
    const auto found = std::ranges::find(attributes, name, &Attribute::name);
    return found == attributes.end() ? nullptr : &*found;
}

void MessageParser::parseBlock(ByteSpan block, std::uint64_t start)
{
    Cursor cursor(block);
    while (cursor.remaining() >= messagePrefixSize + (m_hasCreationOrder ? 2 : 0)) {
        const auto type = cursor.read<MessageType>();
        const auto size = cursor.read<std::uint16_t>();
        const bool isShared = (cursor.read<std::uint8_t>() & 0x02) != 0;
        cursor.skip(m_hasCreationOrder ? 2 : 0);
        const std::uint64_t position = start + cursor.position();
        parseMessage(type, cursor.take(size), position, isShared);
        limits::nodes.enforce(m_header.links.size() + m_header.attributes.size());
    }
}

void MessageParser::finish()
{
    if (m_header.layout && !m_filters.empty()) {
        m_header.layout->filters = std::move(m_filters);
        m_header.layout->isOneRun = m_header.layout->isOneRun && !m_skipsFilters;
    }
}

void MessageParser::parseMessage(MessageType type, ByteSpan message, std::uint64_t position, bool isShared)
{
    Cursor cursor(message);
    switch (type) {
    case MessageType::Dataspace: m_header.dataspace = parseDataspace(message); break;
    case MessageType::Datatype: m_header.datatype = parseDatatypeUse(message, isShared); break;
    case MessageType::DataLayout: parseLayout(cursor, position, m_header.layout.emplace(), m_skipsFilters); break;
    case MessageType::FilterPipeline: m_filters = asText(message); break;
    case MessageType::Attribute: m_header.attributes.push_back(parseAttribute(cursor)); break;
    case MessageType::Link: m_header.links.push_back(parseLink(message)); break;
    case MessageType::LinkInfo:
        m_header.isGroup = true;
        cursor.skip(1);
        cursor.skip((cursor.read<std::uint8_t>() & 0x01) != 0 ? 8 : 0);
        if (cursor.read<Address>() != undefinedAddress && m_header.checksum == ObjectHeader::Checksum::Intact)
            throw Error(ErrorKind::Unsupported, "Another program gave this JLD2 file a group in dense storage.");
        break;
    case MessageType::Continuation: {
        const std::uint64_t offset = offsetOf(cursor.read<Address>());
        m_continuations.push_back({offset, cursor.read<std::uint64_t>()});
        break;
    }
    default: break;
    }
}

} // namespace ckpt::jld2
