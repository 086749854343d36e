#include "model/codecs/tar/header.h"

#include <fmt/core.h>

#include <charconv>
#include <numeric>

namespace ckpt::tar {
namespace {

constexpr ByteRange sizeField = {124, 12};
constexpr ByteRange checksumField = {148, 8};

/// From 8 GiB, GNU writes the size in binary after this.
constexpr std::string_view binarySizeMark = {"\x80\0\0\0", 4};

/// The sum of the bytes, with spaces in place of itself.
std::uint64_t checksumOf(std::string block)
{
    block.replace(checksumField.offset, checksumField.size, checksumField.size, ' ');
    return std::accumulate(block.begin(), block.end(), std::uint64_t{0},
                           [](std::uint64_t sum, char byte) { return sum + static_cast<std::uint8_t>(byte); });
}

} // namespace

std::uint64_t numberIn(std::string_view digits, int base)
{
    digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
    std::uint64_t number = 0;
    std::from_chars(digits.begin(), digits.end(), number, base);
    return number;
}

std::string untilZero(std::string_view text)
{
    return std::string(text.substr(0, text.find('\0')));
}

Header Header::at(const ByteSource& file, std::uint64_t offset)
{
    return {std::string(asText(file.read({offset, blockSize})))};
}

std::string Header::name() const
{
    const bool hasPrefix = block[262] == '\0' && block[345] != '\0'; // GNU keeps times there.
    return (hasPrefix ? untilZero(block.substr(345, 155)) + "/" : "") + untilZero(block.substr(0, 100));
}

std::uint64_t Header::size() const
{
    const std::string field = block.substr(sizeField.offset, sizeField.size);
    return field.starts_with(binarySizeMark)
               ? __builtin_bswap64(load<std::uint64_t>(asBytes(field), binarySizeMark.size()))
               : numberIn(field, 8);
}

bool Header::hasRightChecksum() const
{
    return numberIn(block.substr(checksumField.offset, checksumField.size), 8) == checksumOf(block);
}

std::string Header::with(char type, std::uint64_t size) const
{
    const std::uint64_t bigEndian = __builtin_bswap64(size);
    std::string changed = block;
    changed[156] = type;
    changed.replace(sizeField.offset, sizeField.size,
                    size < 8 * gibibyte
                        ? fmt::format("{:011o} ", size)
                        : std::string(binarySizeMark).append(asText(std::as_bytes(std::span(&bigEndian, 1)))));
    return changed.replace(checksumField.offset, checksumField.size, fmt::format("{:07o} ", checksumOf(changed)));
}

} // namespace ckpt::tar
