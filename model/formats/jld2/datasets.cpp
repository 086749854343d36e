#include "model/codecs/julia/types.h"
#include "model/core/text.h"
#include "model/formats/jld2/decoder.h"
#include "model/formats/jld2/stored_values.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::jld2 {
namespace {

using namespace julia;
using Class = Datatype::Class;
using Checksum = ObjectHeader::Checksum;

/// A cut array of references gets a lost entry for this many of the elements that it claims.
constexpr std::uint64_t mostLostElements = 4096;

/// The dataspace cannot spell an array with no axes, or one whose elements have no data. An attribute does.
std::optional<Shape> arrayShapeOf(const ObjectHeader& header)
{
    if (const Attribute* dimensions = header.attribute("dimensions")) {
        limits::rank.enforce(dimensions->data.size() / sizeof(std::uint64_t));
        Shape shape;
        for (std::size_t i = 0; i + sizeof(std::uint64_t) <= dimensions->data.size(); i += sizeof(std::uint64_t))
            shape.insert(shape.begin(), load<std::uint64_t>(dimensions->data, i));
        return shape;
    }
    return header.dataspace.kind == Dataspace::Kind::Simple ? std::optional(header.dataspace.shape) : std::nullopt;
}

/// The one kind of number that fills an element without gaps, if there is one.
DType laneTypeOf(const Encoding& encoding)
{
    if (encoding.members.empty()) {
        const DType dtype = dtypeOf(encoding.storedType());
        return sizeOf(dtype) == encoding.datatype->size ? dtype : DType::Unknown;
    }
    const DType first = laneTypeOf(*encoding.members.front());
    std::uint64_t size = 0;
    for (const Encoding* member : encoding.members) {
        if (member != encoding.members.front() && laneTypeOf(*member) != first)
            return DType::Unknown;
        size += member->datatype->size;
    }
    return size == encoding.datatype->size ? first : DType::Unknown;
}

bool holdsFloats(const Datatype& datatype)
{
    return datatype.typeClass == Class::FloatingPoint || std::ranges::any_of(datatype.members, holdsFloats);
}

/// The end of the innermost member that holds the byte at `offset`.
std::uint64_t endOfMemberAt(const Datatype& datatype, std::uint64_t offset)
{
    for (const Datatype& member : datatype.members) {
        if (datatype.typeClass == Class::Compound && offset >= member.offset && offset - member.offset < member.size)
            return member.offset + endOfMemberAt(member, offset - member.offset);
    }
    return datatype.size;
}

/// JLD2 fills a zeroed file from front to back, so what follows the last byte that is not zero may be unwritten.
void dropUnwritten(Bytes& bytes, const Datatype& element)
{
    const std::size_t last = asText(bytes).find_last_not_of('\0');
    const std::size_t start = last - last % element.size;
    bytes.resize(last == std::string_view::npos ? 0
                                                : std::min(bytes.size(), start + endOfMemberAt(element, last - start)));
}

bool endsInZeros(const ByteSource& file, ByteRange range)
{
    const std::uint64_t size = std::min<std::uint64_t>(range.size, 8);
    return size > 0 && isZeros(asText(file.read({range.end() - size, size})));
}

} // namespace

void Decoder::blameUnwrittenBytesOn(const Finding* cause, Address lastObject)
{
    m_unwrittenBytes = cause;
    m_lastObject = lastObject;
}

const Finding* Decoder::reportDamage(const Error& error, Address address)
{
    if (error.kind() == ErrorKind::Truncated && (m_missingBytes || m_unwrittenBytes))
        return m_missingBytes ? m_missingBytes : m_unwrittenBytes;
    const std::uint64_t offset = address + textHeaderSize;
    if (!m_records.file()->contains({offset, 1}))
        return m_contents.noteDamage(
            {.code = FindingCode::BadOffsets, .message = "A reference leads out of the file."});
    return m_contents.noteDamage(
        {.code = FindingCode::Malformed,
         .message = "The object at offset " + groupDigits(offset) + " cannot be read. " + error.what(),
         .extent = Extent{.range = {offset, 1}}});
}

const Finding* Decoder::checksumFailure(const ObjectHeader& header)
{
    if (header.checksum == Checksum::Intact || (header.checksum == Checksum::Missing && m_unwrittenBytes))
        return nullptr;
    return m_contents.noteDamage({.code = FindingCode::ChecksumMismatch,
                                  .message = "The header at offset " + groupDigits(header.extent.offset) +
                                             " fails its checksum, so what it describes cannot be trusted.",
                                  .extent = Extent{.range = header.extent}});
}

ObjectHeader Decoder::checkedHeaderAt(Address address)
{
    ObjectHeader header = m_records.headerAt(address);
    if (!checksumFailure(header) && header.incomplete)
        reportDamage(*header.incomplete, address);
    return header;
}

Ref Decoder::objectAt(Address address)
{
    if (m_objects.isFinished(address))
        m_referredTo.insert(address);
    return m_objects.get(address, [&] { return readObject(address); });
}

void Decoder::decodeType(Address address)
{
    try {
        m_encodings.of({.committed = address});
    } catch (const Error& error) {
        if (!error.isDamage() && error.kind() != ErrorKind::Unsupported)
            throw; // Damage is reported later, if a dataset needs the type.
    }
}

void Decoder::decodeListedTypes(Address root)
{
    const ObjectHeader header = m_records.headerAt(root);
    const auto types = std::ranges::find(header.links, typesGroupName, &Link::name);
    if (types == header.links.end() || !types->target)
        return;
    for (const Link& link : m_records.headerAt(*types->target).links) {
        if (link.target)
            objectAt(*link.target);
    }
}

Ref Decoder::readObject(Address address)
{
    const NestingGuard guard(m_objectDepth);
    const Finding* untrusted = nullptr;
    try {
        const ObjectHeader header = checkedHeaderAt(address);
        untrusted = checksumFailure(header);
        if (header.isGroup)
            return readGroup(header);
        if (header.incomplete && !header.layout)
            throw Error(*header.incomplete);
        if (const Attribute* type = header.attribute("julia_type"); type && header.isCommittedType())
            return type->datatype.committed == address ? m_graph.type("Core.DataType") : valueOf(*type);
        if (!header.datatype || !header.layout)
            throw Error(ErrorKind::Malformed, "It is neither a group nor a dataset.");
        return readDataset(header, address);
    } catch (const Error& error) {
        if (untrusted && error.kind() != ErrorKind::Cancelled && error.kind() != ErrorKind::ChangedOnDisk)
            return m_graph.lost(untrusted);
        if (error.isDamage())
            return m_graph.lost(reportDamage(error, address));
        if (error.kind() != ErrorKind::Unsupported)
            throw;
        m_hasSkippedObjects = true;
        const Elements* elements =
            m_graph.keep(Elements{.shape = {1}, .holdsFloats = true, .whyUnreadable = error.what()});
        return m_graph.add({.kind = Kind::Buffer, .elements = elements});
    }
}

Ref Decoder::readGroup(const ObjectHeader& header)
{
    m_foreignAttributes += header.attributes.size();
    m_links.spend(header.links.size());
    Refs pairs;
    for (const Link& link : header.links) {
        if (link.name == typesGroupName && link.target) { // Each type is found through its users.
            m_referredTo.insert(*link.target);
            continue;
        }
        pairs.push_back(m_graph.add({.kind = Kind::String, .text = link.name}));
        pairs.push_back(link.target ? objectAt(*link.target)
                                    : m_graph.add({.kind = Kind::Foreign,
                                                   .form = Form::Link,
                                                   .text = "a link, which is not followed",
                                                   .items = {m_graph.string(link.message)}}));
    }
    return m_graph.add({.kind = Kind::Group, .items = std::move(pairs)});
}

Ref Decoder::readDataset(const ObjectHeader& header, Address address)
{
    m_foreignAttributes += std::ranges::count_if(header.attributes, [](const Attribute& each) {
        return each.name != "julia_type" && each.name != "dimensions" && each.name != "Memory";
    });
    const Encoding& encoding = m_encodings.of(*header.datatype);
    const bool isSelfContained = encoding.datatype->isSelfContained();
    // A damaged reference fails when it is followed. Damaged inline values would go unnoticed, so they count as lost.
    if (const Finding* failure = checksumFailure(header); failure && isSelfContained)
        return m_graph.lost(failure);
    if (header.checksum == Checksum::Missing && isSelfContained)
        return lostBytes(nullptr);

    std::optional<Shape> shape = arrayShapeOf(header);
    if (!shape)
        return decode(encoding, bytesOf(header, encoding, 1), Form::Usual);
    const bool isBuffer = isSelfContained && !encoding.isEmpty && encoding.datatype->typeClass != Class::String;
    Ref array = isBuffer ? readBuffer(header, encoding, std::move(*shape), address)
                         : readArray(header, encoding, std::move(*shape));
    if (header.attribute("Memory"))
        array->form = Form::Memory;
    return array;
}

Bytes Decoder::readToDecode(const ByteSource& values)
{
    limits::headerBytes.enforce(values.size());
    m_decodedBytes.spend(values.size());
    return values.read({0, values.size()});
}

Bytes Decoder::bytesOf(const ObjectHeader& header, const Encoding& encoding, std::uint64_t count)
{
    const std::uint64_t size = encoding.isEmpty ? 0 : checkedMultiply(count, encoding.datatype->size);
    Elements located;
    locateValues(m_records.file(), *header.layout, size, encoding.datatype->size, located);
    if (!located.storage.bytes)
        throw Error(ErrorKind::Unsupported, located.whyUnreadable);
    Bytes bytes = readToDecode(*located.storage.bytes);
    if (!m_unwrittenBytes || size == 0 || size != bytes.size())
        return bytes;
    // Values that follow their header are written after its checksum.
    const bool followsHeader = header.layout->layoutClass != LayoutClass::Compact;
    if (header.checksum == Checksum::Missing ||
        (followsHeader && isZeros(asText(bytes).substr(size - encoding.datatype->size))))
        dropUnwritten(bytes, *encoding.datatype);
    return bytes;
}

bool Decoder::mayBeUnwritten(const DataLayout& layout, Address address) const
{
    if (address != m_lastObject || layout.layoutClass == LayoutClass::Compact || !layout.filters.empty())
        return false;
    // A writer stores a reference only once its target is complete, so then the zeros are the array's own.
    const bool isKnownComplete = m_unwrittenBytes->code == FindingCode::NeverClosed && m_objectDepth > 1;
    return !isKnownComplete && layout.isOneRun && endsInZeros(*m_records.file(), layout.range);
}

Ref Decoder::readBuffer(const ObjectHeader& header, const Encoding& encoding, Shape shape, Address address)
{
    const Datatype& datatype = *encoding.datatype;
    const DataLayout& layout = *header.layout;
    const std::uint64_t count = elementCount(shape);
    if (datatype.size == 0)
        throw Error(ErrorKind::Malformed, "An array's elements have no size.");
    Elements elements = {.shape = std::move(shape), .dtype = dtypeOf(encoding.storedType())};
    const bool isNumeric = elements.dtype != DType::Unknown && sizeOf(elements.dtype) == datatype.size;
    if (!isNumeric) {
        elements.dtype = laneTypeOf(encoding);
        elements.lanes = elements.dtype == DType::Unknown ? 1 : datatype.size / sizeOf(elements.dtype);
        elements.holdsFloats =
            holdsFloats(datatype) || bareNameOf(encoding.type).find("Float") != std::string_view::npos;
    }
    locateValues(m_records.file(), layout, checkedMultiply(count, datatype.size), datatype.size, elements);
    elements.storage.byteOrder = datatype.isBigEndian ? std::endian::big : std::endian::little;

    const Finding* damage = nullptr;
    if (layout.isOneRun && !m_records.file()->contains(layout.range))
        damage = reportDamage(Error(ErrorKind::Truncated, "Its values lie outside the file."), address);
    else if (mayBeUnwritten(layout, address))
        damage = m_unwrittenBytes;

    elements.origin = m_storedArrays.size();
    m_storedArrays.push_back({&encoding, layout.range, layout.filters, layout.isOneRun});
    const Elements* kept = m_graph.keep(std::move(elements));
    Ref buffer = m_graph.add({.kind = Kind::Buffer, .type = encoding.type, .elements = kept, .damage = damage});
    if (!isNumeric && !damage && !encoding.members.empty() && count <= mostListed)
        buffer->items = elementsOf(buffer).value_or(Refs());
    return buffer;
}

Ref Decoder::readArray(const ObjectHeader& header, const Encoding& encoding, Shape shape)
{
    const Attribute* declared = header.attribute("julia_type");
    Ref type = declared ? valueOf(*declared) : encoding.type;
    if (!type && (encoding.datatype->isText || encoding.datatype->typeClass == Class::String))
        type = m_graph.type("Core.String");

    // Elements of the type Union{} have no datatype, and can only be undefined.
    const bool isBottom = header.dataspace.kind == Dataspace::Kind::Null && !encoding.isEmpty;
    const std::uint64_t count = isBottom ? 0 : elementCount(shape);
    const Bytes bytes = bytesOf(header, encoding, count);
    const std::uint64_t present = encoding.isEmpty ? count : bytes.size() / std::max(encoding.datatype->size, 1U);
    Refs items = decodeEach(encoding, bytes, std::min(count, checkedAdd(present, mostLostElements)));
    if (items.size() != elementCount(shape))
        shape = {items.size()};
    const Elements* elements = m_graph.keep(Elements{.shape = std::move(shape)});
    return m_graph.add({.kind = Kind::Array, .type = type, .elements = elements, .items = std::move(items)});
}

} // namespace ckpt::jld2
