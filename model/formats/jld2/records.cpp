#include "model/formats/jld2/records.h"

#include "model/core/limits.h"
#include "model/formats/jld2/lookup3.h"
#include "model/io/checked.h"

#include <algorithm>
#include <unordered_set>

namespace ckpt::jld2 {
namespace {

constexpr std::uint64_t longestPrefix = 40; ///< Of an object header, before its messages.
constexpr std::string_view continuationSignature = "OCHK";

/// Records can overlap and be shared, which could make the work quadratic. In a real file each is read a few times.
constexpr Limit rereading = {"readings of the same JLD2 record", 64};

void require(bool isValid, const char* what)
{
    if (!isValid)
        throw Error(ErrorKind::Malformed, what);
}

ObjectHeader::Checksum checksumOf(ByteSpan block)
{
    const auto stored = load<std::uint32_t>(block, block.size() - checksumSize);
    if (stored == lookup3(block.first(block.size() - checksumSize)))
        return ObjectHeader::Checksum::Intact;
    return stored == 0 ? ObjectHeader::Checksum::Missing : ObjectHeader::Checksum::Broken;
}

} // namespace

ByteSpan RecordReader::read(ByteRange range)
{
    m_cursor.seek(range.offset);
    return m_cursor.take(range.size);
}

ByteSpan RecordReader::readCounted(ByteRange range)
{
    m_file->require(range);
    limits::headerBytes.enforce(range.size);
    m_bytesRead += range.size;
    rereading.enforce(m_bytesRead / (m_file->size() + mebibyte));
    return read(range);
}

ObjectHeader RecordReader::headerAt(Address address)
{
    const std::uint64_t start = offsetOf(address);
    m_file->require({start, headerSignature.size()});
    Cursor prefix(read({start, std::min(longestPrefix, m_file->size() - start)}));
    require(asText(prefix.take(headerSignature.size())) == headerSignature, "An object's header is missing.");
    const auto flags = prefix.read<std::uint8_t>();
    prefix.skip((flags & 0x20) != 0 ? 16 : 0); // Times.
    prefix.skip((flags & 0x10) != 0 ? 4 : 0);  // Limits for attributes.
    const std::uint64_t size = prefix.readUnsigned(1U << (flags & 0x03));

    ObjectHeader header = {.extent = {start, checkedAdd(size, prefix.position() + checksumSize)}};
    const ByteSpan block = readCounted(header.extent);
    header.checksum = checksumOf(block);
    MessageParser messages(header, (flags & 0x04) != 0);
    try {
        messages.parseBlock(block.subspan(prefix.position(), size), start + prefix.position());
        std::unordered_set<std::uint64_t> visited;
        for (std::size_t i = 0; i < messages.continuations().size(); ++i) {
            const ByteRange range = messages.continuations()[i];
            const ByteSpan more = readCounted(range);
            const std::size_t framing = continuationSignature.size() + checksumSize;
            require(more.size() >= framing && asText(more).starts_with(continuationSignature) &&
                        visited.insert(range.offset).second,
                    "The continuation of an object's header is missing.");
            header.checksum = std::max(header.checksum, checksumOf(more));
            messages.parseBlock(more.subspan(continuationSignature.size(), more.size() - framing),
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

const std::unordered_map<std::uint32_t, ByteRange>& RecordReader::heapAt(Address address)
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

std::optional<Bytes> RecordReader::heapObject(ByteSpan element)
{
    const auto address = load<Address>(element, 4);
    if (address == 0)
        return std::nullopt;
    const auto& objects = heapAt(address);
    const auto found = objects.find(load<std::uint32_t>(element, 12));
    if (found == objects.end())
        throw Error(ErrorKind::Truncated, "A name or a type is missing from its heap.");
    const ByteSpan bytes = readCounted(found->second);
    return Bytes(bytes.begin(), bytes.end());
}

std::vector<Address> RecordReader::scan(std::uint64_t start, const std::stop_token& stop)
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
            if (header.checksum != ObjectHeader::Checksum::Broken) {
                // An array's values follow its header, aligned. They may look like anything, so step over them.
                next = header.extent.end();
                if (header.layout && header.layout->range.offset - next <= 8)
                    next = header.layout->range.end();
                addresses.push_back(position - textHeaderSize);
                limits::objects.enforce(addresses.size());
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
