#include "model/codecs/leveldb/table.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/leveldb/snappy.h"
#include "model/codecs/protobuf/message.h"
#include "model/core/text.h"
#include "model/io/checked.h"

#include <algorithm>
#include <utility>

namespace ckpt::leveldb {
namespace {

using protobuf::readVarint;

constexpr std::uint64_t footerSize = 48;
constexpr std::uint64_t magic = 0xDB4775248B80FB57;

/// After a block come a byte for its compression, and the checksum of both.
constexpr std::uint64_t trailerSize = 5;

void requireTable(bool holds)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, "The table of entries is damaged.");
}

ByteRange readHandle(Cursor& cursor)
{
    const std::uint64_t offset = readVarint(cursor);
    return {offset, readVarint(cursor)};
}

/// The offsets of the entries that have whole keys rise from 0, and their count follows them.
void skipRestarts(Cursor& cursor)
{
    auto previous = cursor.read<std::uint32_t>();
    for (std::uint32_t count = 1;; ++count) {
        const auto next = cursor.read<std::uint32_t>();
        if (next == count)
            return;
        requireTable(next > std::exchange(previous, next));
    }
}

void requireChecksum(const Storage& block)
{
    if (!passesChecksum(block))
        throw Error(ErrorKind::BadChecksum, "A block of the table of entries fails its CRC-32C checksum.");
}

} // namespace

std::uint32_t unmasked(std::uint32_t stored)
{
    return std::rotl(stored - 0xA282EAD8U, 15);
}

bool passesChecksum(const Storage& block)
{
    std::uint32_t sum = 0;
    for (Cursor cursor(*block.bytes); block.crc32 && !cursor.atEnd();)
        sum = crc32cOf(cursor.take(std::min(cursor.remaining(), block.bytes->preferredReadSize())), sum);
    return block.crc32.value_or(sum) == sum;
}

bool Table::hasFooter(const ByteSource& file)
{
    return file.size() >= footerSize && Cursor(file, file.size() - sizeof magic).read<std::uint64_t>() == magic;
}

Table::Table(SharedBytes file, std::stop_token stop) : m_file(std::move(file)), m_stop(std::move(stop))
{
    try {
        if (!hasFooter(*m_file))
            throw Error(ErrorKind::Truncated, "The file was cut short: it ends after " +
                                                  counted(m_file->size(), "byte") + ", before its table does.");
        followIndex();
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        m_damage = Finding::from(error);
        if (hasFooter(*m_file) && error.kind() == ErrorKind::Truncated)
            m_damage = Finding{FindingCode::Malformed, "The table of entries is damaged."};
        if (m_blocks.empty())
            ignoreDamage([this] { walkFromFront(); });
    }
}

std::uint64_t Table::forEachEntry(const ByteSource& block, const Visitor& visit)
{
    Cursor cursor(block);
    std::string key;
    while (!cursor.atEnd()) {
        throwIfCancelled(m_stop);
        const std::uint64_t start = cursor.position();
        const std::uint64_t shared = readVarint(cursor);
        const std::uint64_t unshared = readVarint(cursor);
        const std::uint64_t size = readVarint(cursor);
        if (shared == 0 && unshared == 0 && size == 0) // No entry is so, and the first restart offset is.
            return start;
        requireTable(shared <= key.size() && unshared <= limits::headerBytes.most && size <= UINT32_MAX);
        key.resize(shared);
        key += asText(cursor.take(unshared));
        m_keyBytes.spend(key.size());
        m_entries.spend(1);
        visit(key, {cursor.position(), size});
        cursor.skip(size);
    }
    return cursor.position();
}

Storage Table::storedBlockAt(ByteRange contents) const
{
    m_file->require({contents.offset, checkedAdd(contents.size, trailerSize)});
    Storage block = Storage::at(m_file, {contents.offset, contents.size + 1});
    block.crc32 = unmasked(Cursor(*m_file, contents.end() + 1).read<std::uint32_t>());
    block.crcKind = CrcKind::Castagnoli;
    return block;
}

Storage Table::blockAt(ByteRange contents)
{
    constexpr std::uint8_t snappy = 1;
    Storage stored = storedBlockAt(contents);
    if (Cursor(*m_file, contents.end()).read<std::uint8_t>() != snappy)
        return stored;
    requireChecksum(stored);
    limits::headerBytes.enforce(contents.size);
    const SharedBytes bytes = inMemory(fromSnappy(m_file->read(contents), m_decompressed));
    return {bytes, bytes->size(), stored.extent};
}

void Table::followIndex()
{
    Cursor footer(*m_file, m_file->size() - footerSize);
    readHandle(footer); // Of a block that TensorFlow leaves empty.
    const Storage index = blockAt(readHandle(footer));
    requireChecksum(index);
    Cursor handles(*index.bytes);
    std::uint64_t end = 0;
    forEachEntry(*index.bytes, [&](const std::string& /*key*/, ByteRange value) {
        handles.seek(value.offset);
        const ByteRange contents = readHandle(handles);
        requireTable(contents.offset >= end);
        limits::nodes.enforce(m_blocks.size() + 1);
        m_blocks.push_back(blockAt(contents));
        end = contents.end();
    });
}

void Table::walkFromFront()
{
    for (std::uint64_t start = 0; start < m_file->size();) {
        const SharedBytes rest = slice(m_file, {start, m_file->size()});
        ByteRange last;
        std::uint64_t beforeLast = 0;
        try {
            Cursor cursor(*rest, forEachEntry(*rest, [&](const std::string& /*key*/, ByteRange value) {
                beforeLast = std::exchange(last, value).end();
            }));
            if (cursor.position() == 0)
                return; // The empty block that follows those with entries.
            skipRestarts(cursor);
            limits::nodes.enforce(m_blocks.size() + 1);
            m_blocks.push_back(storedBlockAt({start, cursor.position()}));
            start += cursor.position() + trailerSize;
        } catch (const Error& error) {
            // Zeros or noise may have begun within the last entry, and there is no checksum to show it.
            m_blocks.push_back(
                Storage::at(m_file, {start, error.kind() == ErrorKind::Truncated ? last.end() : beforeLast}));
            throw;
        }
    }
}

} // namespace ckpt::leveldb
