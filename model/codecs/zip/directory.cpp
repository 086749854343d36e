#include "model/codecs/zip/directory.h"

#include "model/codecs/zip/records.h"
#include "model/core/limits.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::zip {
namespace {

/// What the records at the end say of the directory.
struct DirectorySummary {
    std::uint64_t disk = 0;
    std::uint64_t directoryDisk = 0;
    std::uint64_t countOnDisk = 0;
    std::uint64_t count = 0;
    ByteRange range{};
    std::uint64_t offset = 0; ///< Of the record that these are from.
    bool hasFlaw = false;

    void readFields(Cursor& cursor, std::size_t diskWidth, std::size_t countWidth, std::size_t offsetWidth)
    {
        disk = cursor.readUnsigned(diskWidth);
        directoryDisk = cursor.readUnsigned(diskWidth);
        countOnDisk = cursor.readUnsigned(countWidth);
        count = cursor.readUnsigned(countWidth);
        range.size = cursor.readUnsigned(offsetWidth);
        range.offset = cursor.readUnsigned(offsetWidth);
    }
};

DirectorySummary readSummary(const ByteSource& archive, std::uint64_t endRecord, Loader loader)
{
    DirectorySummary summary = {.offset = endRecord};
    Cursor cursor(archive, endRecord + signatureSize);
    summary.readFields(cursor, 2, 2, 4);
    if (endRecord >= zip64LocatorSize && hasSignature(archive, endRecord - zip64LocatorSize, zip64LocatorSignature)) {
        cursor.seek(endRecord - zip64LocatorSize + signatureSize);
        const auto disk = cursor.read<std::uint32_t>();
        const auto record = cursor.read<std::uint64_t>();
        const auto diskCount = cursor.read<std::uint32_t>();
        archive.require({record, zip64EndRecordSize});
        if (hasSignature(archive, record, zip64EndRecordSignature)) {
            cursor.seek(record + signatureSize);
            const bool isShort = cursor.read<std::uint64_t>() < zip64EndRecordSize - 12;
            cursor.skip(4); // The versions.
            summary.readFields(cursor, 4, 8, 8);
            summary.offset = record;
            summary.hasFlaw = loader == Loader::Miniz ? isShort || diskCount != 1 : disk != 0 || diskCount > 1;
        }
    }
    archive.require(summary.range);

    // zipfile takes the directory to end where the summary starts, and needs neither its counts nor its disks.
    if (loader == Loader::Zipfile)
        summary.hasFlaw = summary.hasFlaw || summary.range.end() != summary.offset;
    else if (summary.count != summary.countOnDisk || summary.disk != summary.directoryDisk || summary.disk > 1)
        throw Error(ErrorKind::Malformed, "The zip directory is said to span several disks.");
    return summary;
}

bool isRefused(const CentralHeader& header, const DirectorySummary& summary, Loader loader)
{
    constexpr std::uint8_t latestVersion = 63;
    if ((header.flags & (patchFlag | strongEncryptionFlag)) != 0)
        return true;
    if (loader == Loader::Zipfile)
        return header.versionNeeded > latestVersion;
    // miniz reads nothing for a folder and reports success, which leaves a tensor with whatever was in its memory.
    return (header.flags & maskedHeaderFlag) != 0 || (header.disk != summary.disk && header.disk != 1) ||
           (header.hasFolderAttribute && header.entry.size > 0);
}

/// Whether the directory's method for an entry fits its sizes or its local header.
bool hasBelievableMethod(const Entry& entry, const Entry& local)
{
    if (entry.method == Entry::Method::Stored)
        return entry.size == entry.range.size;
    return entry.method == local.method || (entry.method == Entry::Method::Deflated && entry.size != entry.range.size);
}

/// The CRC after an entry's data. Empty unless a descriptor shows by its signature or its sizes that it is there.
std::optional<std::uint32_t> crcInDescriptor(Cursor& archive, const Entry& entry)
{
    archive.seek(entry.range.end());
    const ByteSpan fields = archive.take(16);
    const auto size = static_cast<std::uint32_t>(entry.range.size);
    const bool isThere = asText(fields).starts_with(dataDescriptorSignature) ||
                         (load<std::uint32_t>(fields, 8) == size && load<std::uint32_t>(fields, 12) == size);
    return isThere ? std::optional(load<std::uint32_t>(fields, 4)) : std::nullopt;
}

/// Finds the data of the entry that was added last, since only its local header says where that starts.
/// False if it is not there.
bool place(Directory& directory, Cursor& archive, std::uint64_t directoryOffset)
{
    Entry& entry = directory.entries.back();
    archive.seek(entry.headerOffset);
    const bool isSigned = asText(archive.peek(signatureSize)) == localHeaderSignature;
    auto [local, hasDescriptor] = readLocalFields(archive);
    entry.range.offset = local.range.offset;
    const bool isThere = isSigned ? local.name.size() == entry.name.size() : local.name == entry.name;
    if (!isThere || entry.range.offset > directoryOffset || entry.range.size > directoryOffset - entry.range.offset ||
        !hasBelievableMethod(entry, local))
        return false;

    if (hasDescriptor)
        local.crc32 = crcInDescriptor(archive, entry);
    if (!local.crc32 && entry.crc32 == 0U && entry.size > 0)
        return false; // With no checksum, only the descriptor vouches for the data's place.
    if (!isSigned)
        directory.flaw = {entry.headerOffset, signatureSize};
    if (local.name != entry.name || (local.crc32.value_or(0) != 0 && local.crc32 != entry.crc32))
        directory.mismatches.push_back({directory.entries.size() - 1, std::move(local.name), local.crc32});
    return true;
}

void add(Directory& directory, Entry entry, Cursor& archive, std::uint64_t directoryOffset)
{
    limits::nodes.enforce(directory.entries.size() + 1);
    Entry& added = directory.entries.emplace_back(std::move(entry));
    bool isPlaced = false;
    ignoreDamage([&] { isPlaced = place(directory, archive, directoryOffset); });
    if (isPlaced)
        return;
    added.state = Entry::State::Misplaced;
    added.range = {std::min(added.headerOffset, directoryOffset), 0};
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

std::optional<std::uint64_t> findEndRecordAfter(const ByteSource& archive, std::uint64_t offset)
{
    std::optional<std::uint64_t> endRecord;
    ignoreDamage([&] {
        Cursor cursor(archive, offset);
        while (asText(cursor.peek(signatureSize)) == centralHeaderSignature)
            readCentralHeader(cursor);
        if (asText(cursor.peek(signatureSize)) == zip64EndRecordSignature)
            cursor.skip(zip64EndRecordSize + zip64LocatorSize);
        if (asText(cursor.peek(endRecordSize)).starts_with(endRecordSignature))
            endRecord = cursor.position();
    });
    return endRecord;
}

Directory Directory::read(const ByteSource& archive, std::uint64_t endRecord, Loader loader,
                          const std::stop_token& stop)
{
    const DirectorySummary summary = readSummary(archive, endRecord, loader);
    limits::headerBytes.enforce(summary.range.size);
    limits::nodes.enforce(std::min(summary.count, summary.range.size / centralHeaderSize)); // The count may be damaged.
    const std::uint64_t commentSize = load<std::uint16_t>(archive.read({endRecord + endRecordSize - 2, 2}));
    Directory directory = {.end = std::min(endRecord + endRecordSize + commentSize, archive.size())};
    if (summary.hasFlaw)
        directory.flaw = {summary.offset, directory.end - std::min(summary.offset, directory.end)};

    Cursor headers(archive, summary.range.offset);
    Cursor body(archive);
    while (loader == Loader::Miniz ? directory.entries.size() < summary.count
                                   : headers.position() < summary.range.end()) {
        throwIfCancelled(stop);
        const std::uint64_t offset = headers.position();
        CentralHeader header = readCentralHeader(headers);
        if (headers.position() > summary.range.end())
            throw Error(ErrorKind::Malformed, "The zip directory is longer than it says.");
        if (isRefused(header, summary, loader))
            directory.flaw = {offset, centralHeaderSize};
        add(directory, std::move(header.entry), body, summary.range.offset);
    }
    // zipfile would leave the rest out without a word.
    if (directory.entries.size() < summary.count && directory.entries.size() < summary.countOnDisk)
        throw Error(ErrorKind::Malformed, "The zip directory does not hold as many entries as it says.");
    if (directory.entries.empty() && endRecord > zip64EndRecordSize + zip64LocatorSize)
        throw Error(ErrorKind::Malformed, "The zip directory is empty, but the archive is not.");
    markOverlaps(directory.entries);
    return directory;
}

} // namespace ckpt::zip
