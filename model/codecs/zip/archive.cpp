#include "model/codecs/zip/archive.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/compression/decompressed.h"
#include "model/codecs/zip/recovery.h"
#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ckpt::zip {
namespace {

SharedBytes inflatedUpToCut(const SharedBytes& compressed)
{
    const std::unique_ptr<Decoder> decoder = Decoder::create(Compression::RawDeflate, compressed);
    ignoreDamage([&] {
        for (Bytes block(64 * kibibyte); decoder->decode(block) == block.size();) {
        }
    });
    // A stream that is read to its last byte checks its own end, which this one lacks.
    const std::uint64_t size = decoder->produced();
    return slice(decompressed(Compression::RawDeflate, compressed, size + 1), {0, size});
}

bool isWhole(const Entry& entry)
{
    return entry.state == Entry::State::Whole;
}

} // namespace

void setCurable(Finding& damage, bool hasEveryEntry)
{
    damage.cure = hasEveryEntry ? Cure::PlainExport : Cure::None;
    damage.remedy = hasEveryEntry ? "Nothing is lost: an export writes a file that loads." : usualRemedy(damage.code);
}

bool isMacMetadata(std::string_view name)
{
    return name.starts_with("__MACOSX/") || name.substr(name.rfind('/') + 1) == ".DS_Store";
}

bool startsLikeZip(std::string_view head)
{
    return head.starts_with(localHeaderSignature);
}

std::string_view firstName(std::string_view head)
{
    // One wrong byte in the signature is damage, and does not make it another kind of file.
    if (head.size() < localHeaderSize || std::inner_product(localHeaderSignature.begin(), localHeaderSignature.end(),
                                                            head.begin(), 0, std::plus(), std::not_equal_to()) > 1)
        return {};
    return head.substr(localHeaderSize, load<std::uint16_t>(asBytes(head), localHeaderSize - 4));
}

Archive::Archive(SharedBytes bytes, const std::stop_token& stop, const SizeHint& hint, Loader loader)
    : m_bytes(std::move(bytes)), m_loader(loader), m_end(m_bytes->size())
{
    const std::optional<std::uint64_t> endRecord = findEndRecord(*m_bytes);
    if (endRecord && readDirectory(*endRecord, stop))
        recoverMisplaced(stop, hint);
    else
        describeLoss(endRecord.has_value(), recover(stop, hint));
    indexNames();
}

bool Archive::readDirectory(std::uint64_t endRecord, const std::stop_token& stop)
{
    std::optional<Directory> directory;
    ignoreDamage([&] { directory = Directory::read(*m_bytes, endRecord, m_loader, stop); });
    if (!directory)
        return false;
    m_entries = std::move(directory->entries);
    m_end = directory->end;
    if (directory->flaw)
        noteFlaw(*directory->flaw);
    for (Directory::Mismatch& mismatch : directory->mismatches) {
        Entry& entry = m_entries[mismatch.index];
        if (!isWhole(entry))
            continue;
        if (mismatch.name == entry.name) {
            resolveChecksumMismatch(entry, *mismatch.crc32, stop);
        } else {
            entry.state = Entry::State::Misplaced;
            m_nameMismatches.push_back(std::move(mismatch));
        }
    }
    return true;
}

/// The CRC is stored twice. If the data has the other one, only the directory's copy is damaged, which miniz never
/// checks in PyTorch.
void Archive::resolveChecksumMismatch(Entry& entry, std::uint32_t other, const std::stop_token& stop)
{
    bool hasOther = false;
    ignoreDamage([&] { hasOther = entry.method != Entry::Method::Other && crc32Of(*open(entry), stop) == other; });
    if (!hasOther)
        return;
    entry.crc32 = other;
    if (m_loader == Loader::Zipfile)
        noteFlaw({entry.headerOffset, entry.range.offset - entry.headerOffset});
}

void Archive::resolveNameMismatches(const std::function<bool(std::string_view)>& isExpected)
{
    const auto isFree = [&](const std::string& name) {
        const Entry* owner = find(name);
        return (!owner || !isWhole(*owner)) && isExpected(name);
    };
    for (Directory::Mismatch& mismatch : std::exchange(m_nameMismatches, {})) {
        Entry& entry = m_entries[mismatch.index];
        const bool isLocalRight = isFree(mismatch.name);
        if (isLocalRight == isFree(entry.name))
            continue;
        if (isLocalRight || m_loader == Loader::Zipfile) // miniz goes by the directory alone.
            noteFlaw({entry.headerOffset, entry.range.offset - entry.headerOffset});
        if (isLocalRight) {
            if (find(entry.name) == &entry)
                m_positions.erase(entry.name);
            entry.name = std::move(mismatch.name);
        }
        entry.state = Entry::State::Whole;
        m_positions[entry.name] = mismatch.index;
    }
}

/// Indexing takes longer than finding the entries, so it is done only when names are about to be looked up.
void Archive::indexNames()
{
    for (; m_indexedCount < m_entries.size(); ++m_indexedCount) {
        const auto position = m_positions.try_emplace(m_entries[m_indexedCount].name, m_indexedCount).first;
        // A name that damage has made equal to another must not hide that one.
        if (!std::ranges::binary_search(m_nameMismatches, m_indexedCount, {}, &Directory::Mismatch::index))
            position->second = m_indexedCount;
    }
}

void Archive::replaceEntries(std::vector<Entry> entries)
{
    m_entries = std::move(entries);
    m_positions.clear();
    m_indexedCount = 0;
}

/// A wrong size or offset in the directory costs nothing if the local headers lead through every entry.
void Archive::recoverMisplaced(const std::stop_token& stop, const SizeHint& hint)
{
    if (!m_nameMismatches.empty() || std::ranges::all_of(m_entries, isWhole))
        return;
    std::vector<Entry> listed = std::exchange(m_entries, {});
    if (recover(stop, hint) && std::ranges::equal(m_entries, listed, {}, &Entry::name, &Entry::name))
        noteFlaw({m_entriesEnd, m_end - std::min(m_entriesEnd, m_end)});
    else
        replaceEntries(std::move(listed));
}

/// Whether the entries are all whole, and lead up to the directory.
bool Archive::recover(const std::stop_token& stop, const SizeHint& hint)
{
    const auto expectedSize = [&](const Entry& entry) -> std::optional<std::uint64_t> {
        if (!hint)
            return std::nullopt;
        indexNames();
        return hint(*this, entry);
    };
    Recovery recovery(*m_bytes, expectedSize, stop);
    ignoreDamage([&] {
        while (std::optional<Entry> entry = recovery.next()) {
            limits::nodes.enforce(m_entries.size() + 1);
            m_entries.push_back(std::move(*entry));
        }
    });
    m_entriesEnd = recovery.position();
    if (m_entries.empty() || recovery.hasSkipped() || !std::ranges::all_of(m_entries, isWhole))
        return false;
    return hasSignature(*m_bytes, m_entriesEnd, centralHeaderSignature) ||
           hasSignature(*m_bytes, m_entriesEnd + centralHeaderSize, m_entries.front().name);
}

void Archive::noteFlaw(ByteRange range, bool hasEveryEntry)
{
    m_damage = {.code = FindingCode::Malformed,
                .message = hasEveryEntry ? "The zip directory or one of its headers is damaged."
                                         : "The zip directory is damaged, or bytes before it were added or lost.",
                .extent = Extent{.range = range}};
    setCurable(*m_damage, hasEveryEntry);
}

void Archive::describeLoss(bool hasEndRecord, bool hasEveryEntry)
{
    const std::uint64_t size = m_bytes->size();
    const std::uint64_t lastEnd = m_entries.empty() ? 0 : m_entries.back().range.end();
    if (hasEndRecord && lastEnd < size) {
        noteFlaw({lastEnd, size - lastEnd}, hasEveryEntry);
        return;
    }

    if (const std::optional<std::uint64_t> endRecord = findEndRecordAfter(*m_bytes, m_entriesEnd)) {
        const std::uint64_t end = *endRecord + endRecordSize;
        m_damage = {.code = FindingCode::Malformed,
                    .message = "The file has " + counted(size - end, "byte") +
                               " after its end, and loaders do not look that far back for the zip directory.",
                    .extent = Extent{.range = {end, size - end}}};
    } else {
        m_end = std::max(lastEnd, m_entriesEnd) + endRecordSize;
        for (const Entry& entry : m_entries)
            m_end += centralHeaderSize + entry.name.size();
        m_damage = Finding::cutShort(std::max(m_end, size + 1), size);
        if (m_end + 64 * kibibyte < size) // A download that set the size first leaves zeros in its place.
            m_damage->message = "The file ends after " + counted(size, "byte") + " without its zip directory.";
    }
    setCurable(*m_damage, hasEveryEntry);
}

const Entry* Archive::find(std::string_view name) const
{
    const auto position = m_positions.find(name);
    return position == m_positions.end() ? nullptr : &m_entries[position->second];
}

bool Archive::isFollowedByAnother() const
{
    const SharedBytes rest = slice(m_bytes, {m_entries.empty() ? 0 : m_entries.back().range.end(), 64 * kibibyte});
    const std::size_t end = rest->readText().find(endRecordSignature);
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
