#pragma once

#include "model/io/byte_source.h"

namespace ckpt::tar {

constexpr std::size_t blockSize = 512;

constexpr std::uint64_t paddingAfter(std::uint64_t size)
{
    return (blockSize - size % blockSize) % blockSize;
}

/// 0 for anything but digits.
std::uint64_t numberIn(std::string_view digits, int base);

std::string untilZero(std::string_view text);

/// The block before the content of each entry.
struct Header {
    static constexpr char longName = 'L'; ///< GNU's entry for the name of the next one.
    static constexpr char paxRecords = 'x';
    static constexpr char sparseFile = 'S';

    std::string block;

    static Header at(const ByteSource& file, std::uint64_t offset);

    char type() const { return block[156]; }
    std::string name() const;
    std::uint64_t size() const;
    bool hasRightChecksum() const;

    /// The block for an entry that differs in these.
    std::string with(char type, std::uint64_t size) const;
};

} // namespace ckpt::tar
