#pragma once

#include "model/core/address_set.h"
#include "model/formats/hdf5/superblock.h"
#include "model/io/cursor.h"

namespace ckpt::hdf5::census {

/// The bytes of a file's records, by address. However the records overlap, the work stays proportional to the file.
class Records {
public:
    /// `file` must outlive this.
    Records(const ByteSource& file, const Superblock& superblock);

    std::size_t addressSize() const { return m_superblock.addressSize; }
    std::size_t lengthSize() const { return m_superblock.lengthSize; }

    /// Empty for the address that stands for none.
    std::optional<std::uint64_t> readAddress(Cursor& cursor) const;

    /// The bytes stay valid until the next reading.
    ByteSpan read(std::uint64_t address, std::uint64_t size);

    /// What follows the signature. A record that lacks it is `ErrorKind::Malformed`.
    ByteSpan readSigned(std::uint64_t address, std::string_view signature, std::uint64_t size);

    bool isFirstVisit(std::uint64_t address) { return m_visited.insert(address); }

private:
    struct Page {
        std::uint64_t offset = UINT64_MAX;
        Bytes bytes;
    };

    ByteSpan pageAt(std::uint64_t offset);

    const ByteSource& m_file;
    Superblock m_superblock;
    std::vector<Page> m_pages;
    Bytes m_acrossPages;
    std::uint64_t m_bytesRead = 0;
    AddressSet m_visited;
};

/// Throws `ErrorKind::Malformed`. The census reports no damage, so one message serves for all.
void requireValid(bool isValid);

} // namespace ckpt::hdf5::census
