#include "model/formats/jld2/records.h"

#include "model/core/limits.h"
#include "model/formats/jld2/lookup3.h"
#include "model/io/checked.h"
#include "model/io/cursor.h"

#include <algorithm>
#include <unordered_set>

namespace ckpt::jld2 {
namespace {

constexpr std::uint64_t messagePrefixSize = 4;
constexpr std::string_view continuationSignature = "OCHK";

/// An honest file has each record read a few times at most.
constexpr Limit rereading = {"readings of the same JLD2 record", 64};

std::uint64_t offsetOf(Address address)
{
    return checkedAdd(address, textHeaderSize);
}

void require(bool isValid, const char* what)
{
    if (!isValid)
        throw Error(ErrorKind::Malformed, what);
}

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
    require(space.kind <= Dataspace::Kind::Null && rank <= limits::rank.most, "A dataspace is not valid.");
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

/// Collects the messages of a header and of its continuations.
class MessageParser {
public:
    MessageParser(ObjectHeader& header, bool hasCreationOrder) : m_header(header), m_hasCreationOrder(hasCreationOrder)
    {
    }

    std::vector<ByteRange> continuations;

    void parseBlock(ByteSpan block, std::uint64_t start)
    {
        Cursor cursor(block);
        while (cursor.remaining() >= messagePrefixSize + (m_hasCreationOrder ? 2 : 0)) {
            const auto type = cursor.read<MessageType>();
            const auto size = cursor.read<std::uint16_t>();
            const bool isShared = (cursor.read<std::uint8_t>() & 0x02) != 0;
            cursor.skip(m_hasCreationOrder ? 2 : 0);
            const std::uint64_t position = start + cursor.position();
            parseMessage(type, cursor.take(size), position, isShared);
        }
    }

    void finish()
    {
        if (m_header.layout && !m_filters.empty()) {
            m_header.layout->filters = std::move(m_filters);
            m_header.layout->isOneRun = m_header.layout->isOneRun && !m_skipsFilters;
        }
    }

private:
    void parseMessage(MessageType type, ByteSpan message, std::uint64_t position, bool isShared)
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
            if (cursor.read<Address>() != undefinedAddress && m_header.seal == ObjectHeader::Seal::Intact)
                throw Error(ErrorKind::Unsupported, "Another program gave this JLD2 file a group in dense storage.");
            break;
        case MessageType::Continuation: {
            const std::uint64_t offset = offsetOf(cursor.read<Address>());
            continuations.push_back({offset, cursor.read<std::uint64_t>()});
            break;
        }
        default: break;
        }
    }

    ObjectHeader& m_header;
    bool m_hasCreationOrder;
    bool m_skipsFilters = false;
    std::string m_filters;
};

ObjectHeader::Seal sealOf(ByteSpan block)
{
    const auto stored = load<std::uint32_t>(block, block.size() - checksumSize);
    if (stored == lookup3(block.first(block.size() - checksumSize)))
        return ObjectHeader::Seal::Intact;
    return stored == 0 ? ObjectHeader::Seal::Missing : ObjectHeader::Seal::Broken;
}

} // namespace

const Attribute* ObjectHeader::attribute(std::string_view name) const
{
    const auto found = std::ranges::find(attributes, name, &Attribute::name);
    return found == attributes.end() ? nullptr : &*found;
}

Bytes Records::readCounted(ByteRange range)
{
    m_file->require(range);
    limits::headerBytes.enforce(range.size);
    m_bytesRead += range.size;
    rereading.enforce(m_bytesRead / (m_file->size() + mebibyte));
    return m_file->read(range);
}

ObjectHeader Records::headerAt(Address address)
{
    const std::uint64_t start = offsetOf(address);
    m_file->require({start, headerSignature.size()});
    const Bytes opening = m_file->read({start, std::min<std::uint64_t>(40, m_file->size() - start)});
    Cursor prefix(opening);
    require(asText(prefix.take(headerSignature.size())) == headerSignature, "An object's header is missing.");
    const auto flags = prefix.read<std::uint8_t>();
    prefix.skip((flags & 0x20) != 0 ? 16 : 0); // Times.
    prefix.skip((flags & 0x10) != 0 ? 4 : 0);  // Limits for attributes.
    const std::uint64_t size = prefix.readUnsigned(1U << (flags & 0x03));

    ObjectHeader header = {.extent = {start, checkedAdd(size, prefix.position() + checksumSize)}};
    const Bytes block = readCounted(header.extent);
    header.seal = sealOf(block);
    MessageParser messages(header, (flags & 0x04) != 0);
    try {
        messages.parseBlock(ByteSpan(block).subspan(prefix.position(), size), start + prefix.position());
        std::unordered_set<std::uint64_t> visited;
        for (std::size_t i = 0; i < messages.continuations.size(); ++i) {
            const ByteRange range = messages.continuations[i];
            const Bytes more = readCounted(range);
            const std::size_t framing = continuationSignature.size() + checksumSize;
            require(more.size() >= framing && asText(more).starts_with(continuationSignature) &&
                        visited.insert(range.offset).second,
                    "The continuation of an object's header is missing.");
            header.seal = std::max(header.seal, sealOf(more));
            messages.parseBlock(ByteSpan(more).subspan(continuationSignature.size(), more.size() - framing),
                                range.offset + continuationSignature.size());
        }
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        header.incomplete = error;
    }
    messages.finish();
    return header;
}

const std::unordered_map<std::uint32_t, ByteRange>& Records::heapAt(Address address)
{
    const auto [heap, isNew] = m_heaps.try_emplace(address);
    if (!isNew)
        return heap->second;
    Cursor cursor(*m_file, offsetOf(address));
    require(asText(cursor.take(8)).starts_with(heapSignature), "A heap of names and types is missing.");
    // JLD2 does not count the heap's own prefix in its size, as HDF5 does, so allow for both.
    const auto size = cursor.read<std::uint64_t>();
    const std::uint64_t end = cursor.position() + std::min(size, cursor.remaining());
    while (cursor.position() + heapPrefixSize <= end) {
        const auto index = cursor.read<std::uint16_t>();
        cursor.skip(6);
        const auto length = cursor.read<std::uint64_t>();
        if (index <= heap->second.size() || length > cursor.remaining())
            break;
        m_bytesRead += heapPrefixSize;
        heap->second[index] = {cursor.position(), length};
        cursor.skip(std::min((length + 7) / 8 * 8, cursor.remaining()));
    }
    return heap->second;
}

std::optional<Bytes> Records::heapObject(ByteSpan element)
{
    const auto address = load<Address>(element, 4);
    if (address == 0)
        return std::nullopt;
    const auto& objects = heapAt(address);
    const auto found = objects.find(load<std::uint32_t>(element, 12));
    if (found == objects.end())
        throw Error(ErrorKind::Truncated, "A name or a type is missing from its heap.");
    return readCounted(found->second);
}

std::vector<Address> Records::scan(std::uint64_t start, const std::stop_token& stop)
{
    std::vector<Address> addresses;
    Cursor cursor(*m_file, std::min(start, m_file->size()));
    while (cursor.remaining() >= headerSignature.size()) {
        throwIfCancelled(stop);
        const std::string_view window = asText(cursor.peek(std::min(cursor.remaining(), kibibyte)));
        const std::size_t found = window.find(headerSignature);
        if (found == std::string_view::npos) {
            cursor.skip(window.size() - headerSignature.size() + 1);
            continue;
        }
        const std::uint64_t position = cursor.position() + found;
        std::uint64_t next = position + 1;
        try {
            const ObjectHeader header = headerAt(position - textHeaderSize);
            if (header.seal != ObjectHeader::Seal::Broken) {
                addresses.push_back(position - textHeaderSize);
                // An array's values follow its header, aligned. They may look like anything, so step over them.
                next = header.extent.end();
                if (header.layout && header.layout->range.offset - next <= 8)
                    next = header.layout->range.end();
            }
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
        }
        cursor.seek(std::min(next, m_file->size()));
    }
    return addresses;
}

} // namespace ckpt::jld2
