#include "model/codecs/tar/archive.h"

#include "model/core/text.h"

#include <charconv>
#include <numeric>
#include <utility>

namespace ckpt::tar {
namespace {

constexpr std::size_t blockSize = 512;
constexpr std::size_t longestExtension = 64 * kibibyte;

std::uint64_t numberIn(std::string_view digits, int base)
{
    digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
    std::uint64_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
    return number;
}

std::string untilZero(std::string_view text)
{
    return std::string(text.substr(0, text.find('\0')));
}

struct Header {
    std::string_view block;

    char type() const { return block[156]; }

    std::string name() const
    {
        const bool hasPrefix = block[262] == '\0' && block[345] != '\0'; // GNU keeps times there.
        return (hasPrefix ? untilZero(block.substr(345, 155)) + "/" : "") + untilZero(block.substr(0, 100));
    }

    /// From 8 GiB, GNU sets the first bit and writes the number in binary.
    std::uint64_t size() const
    {
        return block[124] == '\x80' ? __builtin_bswap64(load<std::uint64_t>(asBytes(block), 128))
                                    : numberIn(block.substr(124, 12), 8);
    }

    /// The sum of the bytes, with spaces in place of itself.
    bool hasRightChecksum() const
    {
        const auto sumOf = [](std::string_view bytes) {
            return std::accumulate(bytes.begin(), bytes.end(), std::uint64_t{0},
                                   [](std::uint64_t sum, char byte) { return sum + static_cast<std::uint8_t>(byte); });
        };
        const std::string_view field = block.substr(148, 8);
        return numberIn(field, 8) == sumOf(block) - sumOf(field) + field.size() * ' ';
    }
};

/// What entries of their own say about the member after them.
struct Overrides {
    std::optional<std::string> name{};
    std::optional<std::uint64_t> size{};
    bool isSparse = false;

    /// Each record is "LENGTH KEY=VALUE\n", and its length counts all of that.
    void readPaxRecords(std::string_view records)
    {
        for (std::uint64_t length = 0; (length = numberIn(records, 10)) > 0 && length <= records.size();
             records.remove_prefix(length)) {
            std::string_view record = records.substr(0, length - 1);
            record.remove_prefix(record.find(' ') + 1);
            if (record.starts_with("path="))
                name = record.substr(5);
            else if (record.starts_with("size="))
                size = numberIn(record.substr(5), 10);
            isSparse = isSparse || record.starts_with("GNU.sparse.");
        }
    }
};

Finding damagedHeaderAt(std::uint64_t offset)
{
    return {.code = FindingCode::Malformed,
            .message = "The tar archive's header at offset " + groupDigits(offset) + " is damaged.",
            .extent = Extent{.range = {offset, blockSize}}};
}

} // namespace

bool startsLikeTar(std::string_view head)
{
    return head.size() >= 262 && head.substr(257, 5) == "ustar";
}

Archive Archive::read(const ByteSource& file, std::size_t mostHeaders)
{
    Archive archive;
    Overrides overrides;
    std::uint64_t offset = 0;
    for (std::size_t seen = 0; file.contains({offset, blockSize}); ++seen) {
        const Bytes block = file.read({offset, blockSize});
        const Header header = {asText(block)};
        if (header.block.find_first_not_of('\0') == std::string_view::npos)
            return archive;
        archive.hasMore = seen == mostHeaders;
        const ByteRange range = {offset + blockSize, overrides.size.value_or(header.size())};
        const bool isHeader = startsLikeTar(header.block) && range.size < std::uint64_t{1} << 56;
        if (!archive.damage && (!isHeader || !header.hasRightChecksum()))
            archive.damage = damagedHeaderAt(offset);
        if (!isHeader || archive.hasMore)
            return archive;

        const auto extension = [&] {
            const ByteRange start = {range.offset, std::min<std::uint64_t>(range.size, longestExtension)};
            return file.contains(start) ? std::string(asText(file.read(start))) : "";
        };
        if (header.type() == 'x') {
            overrides.readPaxRecords(extension());
        } else if (header.type() == 'L') {
            overrides.name = untilZero(extension());
        } else {
            const Overrides own = std::exchange(overrides, {});
            if (header.type() == '0' || header.type() == '\0' || header.type() == 'S')
                archive.members.push_back(
                    {own.name.value_or(header.name()), range, own.isSparse || header.type() == 'S'});
        }
        offset = range.offset + (range.size + blockSize - 1) / blockSize * blockSize;
    }
    if (!archive.damage) // A block of zeros ends an archive.
        archive.damage = Finding::cutShort(offset + blockSize, file.size());
    return archive;
}

} // namespace ckpt::tar
