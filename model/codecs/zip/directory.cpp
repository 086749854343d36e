#include "model/codecs/zip/directory.h"

#include "model/codecs/zip/records.h"
#include "model/core/limits.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::zip {
namespace {

struct Directory {
    std::uint64_t count = 0;
    ByteRange range;
};

Directory locate(const ByteSource& archive, std::uint64_t endRecord)
{
    Directory directory;
    Cursor cursor(archive);
    std::size_t countWidth = 2;
    std::size_t offsetWidth = 4;
    if (endRecord >= zip64LocatorSize && hasSignature(archive, endRecord - zip64LocatorSize, zip64LocatorSignature)) {
        cursor.seek(endRecord - zip64LocatorSize + 8);
        const auto zip64EndRecord = cursor.read<std::uint64_t>();
        if (!hasSignature(archive, zip64EndRecord, zip64EndRecordSignature))
            throw Error(ErrorKind::Malformed, "The zip64 end record is not where its locator says.");
        cursor.seek(zip64EndRecord + 32);
        countWidth = offsetWidth = 8;
    } else {
        cursor.seek(endRecord + 10);
    }
    directory.count = cursor.readUnsigned(countWidth);
    directory.range.size = cursor.readUnsigned(offsetWidth);
    directory.range.offset = cursor.readUnsigned(offsetWidth);
    archive.require(directory.range);
    return directory;
}

/// Only the local header knows where the data starts.
bool place(Entry& entry, Cursor& archive, std::uint64_t directoryOffset)
{
    try {
        archive.seek(entry.headerOffset);
        const Entry local = readLocalHeader(archive).entry;
        entry.range.offset = local.range.offset;
        return local.name == entry.name && entry.range.offset <= directoryOffset &&
               entry.range.size <= directoryOffset - entry.range.offset &&
               (entry.method != Entry::Method::Stored || entry.size == entry.range.size);
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        return false;
    }
}

/// Entries that share bytes would let a small archive hold any amount.
void markOverlaps(std::vector<Entry>& entries)
{
    std::vector<Entry*> placed;
    for (Entry& entry : entries) {
        if (entry.state == Entry::State::Whole)
            placed.push_back(&entry);
    }
    std::ranges::stable_sort(placed, {}, &Entry::headerOffset);
    for (std::size_t i = 1; i < placed.size(); ++i) {
        if (placed[i - 1]->range.end() > placed[i]->headerOffset)
            placed[i - 1]->state = Entry::State::Misplaced;
    }
}

} // namespace

std::optional<std::uint64_t> findEndRecord(const ByteSource& archive)
{
    constexpr std::uint64_t longestComment = 0xFFFF;
    if (archive.size() < endRecordSize)
        return std::nullopt;
    for (const std::uint64_t reach : {endRecordSize, endRecordSize + longestComment}) {
        const std::uint64_t start = archive.size() - std::min(reach, archive.size());
        const Bytes tail = archive.read({start, archive.size() - start});
        const std::size_t found = asText(tail).rfind(endRecordSignature, tail.size() - endRecordSize);
        if (found != std::string_view::npos)
            return start + found;
    }
    return std::nullopt;
}

std::vector<Entry> readDirectory(const ByteSource& archive, std::uint64_t endRecord, const std::stop_token& stop)
{
    const Directory directory = locate(archive, endRecord);
    limits::headerBytes.enforce(directory.range.size);
    limits::nodes.enforce(std::min(directory.count, directory.range.size / centralHeaderSize)); // It may be damaged.
    std::vector<Entry> entries;
    Cursor headers(archive, directory.range.offset);
    Cursor body(archive);
    while (headers.position() < directory.range.end()) {
        throwIfCancelled(stop);
        limits::nodes.enforce(entries.size() + 1);
        Entry& entry = entries.emplace_back(readCentralHeader(headers));
        if (!place(entry, body, directory.range.offset)) {
            entry.state = Entry::State::Misplaced;
            entry.range = {std::min(entry.headerOffset, archive.size()), 0};
        }
    }
    // Writers without zip64 let a count over 65,535 wrap around.
    if (entries.size() != directory.count && entries.size() % 0x10000 != directory.count)
        throw Error(ErrorKind::Malformed, "The zip directory does not hold as many entries as it says.");
    if (entries.empty() && endRecord > zip64EndRecordSize + zip64LocatorSize)
        throw Error(ErrorKind::Malformed, "The zip directory is empty, but the archive is not.");
    markOverlaps(entries);
    return entries;
}

} // namespace ckpt::zip
