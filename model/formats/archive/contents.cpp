#include "model/formats/archive/contents.h"

#include "model/codecs/tar/archive.h"
#include "model/codecs/zip/archive.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <map>

namespace ckpt::archive {
namespace {

Contents contentsOfTar(const SharedBytes& file)
{
    tar::Archive archive = tar::Archive::read(*file, mostHeaders);
    if (archive.hasMore)
        return {};
    Contents contents = {.format = {"tar", "tar archive"}, .unpacker = "tar -xf", .damage = std::move(archive.damage)};
    contents.members.reserve(archive.members.size());
    for (const tar::Archive::Member& member : archive.members) {
        const std::string name = member.name.substr(member.name.starts_with("./") ? 2 : 0);
        contents.members.push_back(
            {name, member.range, member.isSparse ? nullptr : slice(file, member.range), !member.isSparse});
    }
    return contents;
}

/// Null for one that is misplaced, packed by an unknown method, or claims an impossible size.
SharedBytes bytesOfMember(const zip::Archive& archive, const zip::Entry& entry)
try {
    return archive.open(entry);
} catch (const Error&) {
    return nullptr;
}

Contents contentsOfZip(const SharedBytes& file, const std::stop_token& stop)
{
    using Entry = zip::Entry;
    const zip::Archive archive(file, stop);
    if (archive.entries().size() > mostHeaders)
        return {};
    Contents contents = {.format = {.id = "zip", .name = "zip archive", .checksumsValues = true},
                         .unpacker = "unzip",
                         .damage = archive.damage()};
    for (const Entry& entry : archive.entries()) {
        if (entry.name.ends_with('/') || zip::isMacMetadata(entry.name))
            continue;
        if (entry.state == Entry::State::Misplaced && !contents.damage)
            contents.damage =
                Finding{FindingCode::Malformed, "The archive's headers disagree about " + printable(entry.name) + "."};
        SharedBytes bytes = bytesOfMember(archive, entry);
        const bool liesInPlace = bytes && entry.method == Entry::Method::Stored;
        contents.members.push_back({entry.name, entry.range, std::move(bytes), liesInPlace,
                                    entry.state == Entry::State::Whole ? entry.crc32 : std::nullopt});
    }
    return contents;
}

/// Unpacking leaves only the last member of a name.
void dropReplaced(std::vector<Contents::Member>& members)
{
    std::map<std::string, std::uint64_t> lastOffsets;
    for (const Contents::Member& member : members)
        lastOffsets[member.name] = member.range.offset;
    std::erase_if(members, [&](const Contents::Member& each) { return lastOffsets[each.name] != each.range.offset; });
}

} // namespace

Contents Contents::of(const Input& input, const std::stop_token& stop)
{
    Contents contents;
    if (zip::startsLikeZip(input.head()))
        contents = contentsOfZip(input.bytes, stop);
    else if (tar::startsLikeTar(input.head()))
        contents = contentsOfTar(input.bytes);
    dropReplaced(contents.members);
    return contents;
}

} // namespace ckpt::archive
