#include "model/codecs/tar/archive.h"

#include "model/codecs/tar/header.h"
#include "model/core/text.h"

#include <utility>

namespace ckpt::tar {
namespace {

constexpr std::size_t longestExtension = 64 * kibibyte;

/// What entries of their own say about the member after them.
struct Overrides {
    std::uint64_t start = 0;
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
        const Header header = Header::at(file, offset);
        if (header.block.find_first_not_of('\0') == std::string::npos)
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
        offset = range.end() + paddingAfter(range.size);
        if (header.type() == Header::paxRecords) {
            overrides.readPaxRecords(extension());
        } else if (header.type() == Header::longName) {
            overrides.name = untilZero(extension());
        } else {
            const Overrides own = std::exchange(overrides, {.start = offset});
            const bool isSparse = own.isSparse || header.type() == Header::sparseFile;
            if (header.type() == '0' || header.type() == '\0' || isSparse)
                archive.members.push_back({own.name.value_or(header.name()), own.start, range, isSparse});
        }
    }
    if (!archive.damage) // A block of zeros ends an archive.
        archive.damage = Finding::cutShort(offset + blockSize, file.size());
    return archive;
}

} // namespace ckpt::tar
