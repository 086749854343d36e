#include "model/formats/hdf5/census/records.h"

#include "model/core/limits.h"
#include "model/io/checked.h"

#include <algorithm>
#include <utility>

namespace ckpt::hdf5::census {
namespace {

/// The records of one group lie close together, but not in the order in which they are needed.
constexpr std::uint64_t pageSize = 16 * kibibyte;
constexpr std::size_t pageCount = 64;

/// An honest file has each byte read about once.
constexpr std::uint64_t mostReadings = 4;

} // namespace

Records::Records(const ByteSource& file, const Superblock& superblock)
    : m_file(file), m_superblock(superblock), m_pages(pageCount), m_visited(file.size())
{
}

std::optional<std::uint64_t> Records::readAddress(Cursor& cursor) const
{
    const std::uint64_t address = cursor.readUnsigned(addressSize());
    return std::cmp_equal(std::countr_one(address), 8 * addressSize()) ? std::nullopt : std::optional(address);
}

ByteSpan Records::pageAt(std::uint64_t offset)
{
    Page& page = m_pages[offset / pageSize % pageCount];
    if (page.offset != offset) {
        page.bytes.resize(std::min(pageSize, m_file.size() - offset));
        m_file.read(offset, page.bytes);
        page.offset = offset;
    }
    return page.bytes;
}

ByteSpan Records::read(std::uint64_t address, std::uint64_t size)
{
    const ByteRange range = {checkedAdd(m_superblock.offset, address), size};
    m_file.require(range);
    requireValid(size <= limits::headerBytes.most && m_bytesRead / mostReadings <= m_file.size());
    m_bytesRead += size;

    const std::uint64_t start = range.offset % pageSize;
    if (start + size <= pageSize)
        return pageAt(range.offset - start).subspan(start, size);
    m_acrossPages.resize(size);
    m_file.read(range.offset, m_acrossPages);
    return m_acrossPages;
}

ByteSpan Records::readSigned(std::uint64_t address, std::string_view signature, std::uint64_t size)
{
    const ByteSpan bytes = read(address, checkedAdd(signature.size(), size));
    requireValid(asText(bytes).starts_with(signature));
    return bytes.subspan(signature.size());
}

void requireValid(bool isValid)
{
    if (!isValid)
        throw Error(ErrorKind::Malformed, "An HDF5 record is damaged.");
}

} // namespace ckpt::hdf5::census
