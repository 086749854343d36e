#include "model/codecs/zip/archive.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/compression/decompressed.h"
#include "model/codecs/zip/directory.h"
#include "model/codecs/zip/recovery.h"
#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/io/error.h"

namespace ckpt::zip {
namespace {

SharedBytes inflatedUpToCut(const SharedBytes& compressed)
{
    const std::unique_ptr<Decoder> decoder = Decoder::create(Compression::RawDeflate, compressed);
    try {
        for (Bytes block(64 * kibibyte); decoder->decode(block) == block.size();) {
        }
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
    }
    // A stream that is read to its last byte checks its own end, which this one lacks.
    const std::uint64_t size = decoder->produced();
    return slice(decompressed(Compression::RawDeflate, compressed, size + 1), {0, size});
}

} // namespace

bool startsLikeZip(std::string_view head)
{
    return head.starts_with(localHeaderSignature);
}

std::string_view firstName(std::string_view head)
{
    if (!startsLikeZip(head) || head.size() < localHeaderSize)
        return {};
    return head.substr(localHeaderSize, load<std::uint16_t>(asBytes(head), localHeaderSize - 4));
}

Archive::Archive(SharedBytes bytes, const std::stop_token& stop, const SizeHint& hint) : m_bytes(std::move(bytes))
{
    const std::optional<std::uint64_t> endRecord = findEndRecord(*m_bytes);
    try {
        if (endRecord) {
            m_entries = readDirectory(*m_bytes, *endRecord, stop);
            indexNames();
            return;
        }
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
    }
    recover(stop, hint);
    indexNames();
    m_damage = describeLoss(endRecord.has_value());
}

/// Put off until it is needed, since it takes longer than finding the entries.
void Archive::indexNames()
{
    for (; m_indexedCount < m_entries.size(); ++m_indexedCount)
        m_positions[m_entries[m_indexedCount].name] = m_indexedCount;
}

void Archive::recover(const std::stop_token& stop, const SizeHint& hint)
{
    const auto expectedSize = [&](const Entry& entry) -> std::optional<std::uint64_t> {
        if (!hint)
            return std::nullopt;
        indexNames();
        return hint(*this, entry);
    };
    Recovery recovery(*m_bytes, expectedSize, stop);
    try {
        while (std::optional<Entry> entry = recovery.next()) {
            limits::nodes.enforce(m_entries.size() + 1);
            m_entries.push_back(std::move(*entry));
        }
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
    }
}

Finding Archive::describeLoss(bool hasEndRecord) const
{
    const std::uint64_t size = m_bytes->size();
    const std::uint64_t lastEnd = m_entries.empty() ? 0 : m_entries.back().range.end();
    if (hasEndRecord && lastEnd < size)
        return {.code = FindingCode::Malformed,
                .message =
                    "The zip directory at the end of the file is damaged, or bytes before it were added or lost.",
                .extent = Extent{.range = {lastEnd, size - lastEnd}}};
    Finding cut = Finding::cutShort(std::max(lastEnd, size) + endRecordSize, size);
    if (lastEnd <= size)
        cut.message = "The file was cut short: it ends after " + counted(size, "byte") + ", without its zip directory.";
    return cut;
}

const Entry* Archive::find(std::string_view name) const
{
    const auto position = m_positions.find(name);
    return position == m_positions.end() ? nullptr : &m_entries[position->second];
}

bool Archive::isFollowedByAnother() const
{
    const SharedBytes rest = slice(m_bytes, {m_entries.empty() ? 0 : m_entries.back().range.end(), 64 * kibibyte});
    const std::size_t end = asText(rest->read({0, rest->size()})).find(endRecordSignature);
    return end != std::string_view::npos && hasSignature(*rest, end + endRecordSize, localHeaderSignature);
}

SharedBytes Archive::open(const Entry& entry) const
{
    if (entry.state == Entry::State::Misplaced)
        throw Error(ErrorKind::Malformed, "A zip record is not where the archive says, or its end was overwritten.");
    SharedBytes stored = slice(m_bytes, entry.range);
    switch (entry.method) {
    case Entry::Method::Stored: return stored;
    case Entry::Method::Deflated:
        return entry.state == Entry::State::Cut ? inflatedUpToCut(stored)
                                                : decompressed(Compression::RawDeflate, std::move(stored), entry.size);
    case Entry::Method::Other: break;
    }
    throw Error(ErrorKind::Unsupported,
                "The zip archive is encrypted, or compressed with another method than deflate.");
}

Bytes Archive::read(const Entry& entry) const
{
    const std::string record = "The zip record " + printable(entry.name);
    if (entry.state == Entry::State::Cut)
        throw Error(ErrorKind::Truncated, record + " was cut off.");
    const SharedBytes source = open(entry);
    limits::headerBytes.enforce(source->size());
    Bytes bytes = source->read({0, source->size()});
    if (entry.crc32.value_or(0) != 0 && crc32Of(bytes) != entry.crc32)
        throw Error(ErrorKind::BadChecksum, record + " fails its checksum.");
    return bytes;
}

} // namespace ckpt::zip
