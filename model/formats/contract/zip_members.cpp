#include "model/formats/contract/zip_members.h"

#include "model/codecs/zip/archive.h"
#include "model/codecs/zip/writer.h"
#include "model/formats/contract/plain_copy.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt {

std::vector<ZipMember> membersOf(const SharedBytes& file, const std::stop_token& stop)
{
    using Entry = zip::Entry;
    const zip::Archive archive(file, stop);
    std::vector<ZipMember> members;
    for (const Entry& entry : archive.entries()) {
        if (archive.find(entry.name) != &entry)
            continue;
        const bool isWhole = entry.state == Entry::State::Whole;
        members.push_back({.name = entry.name,
                           .bytes = entry.state == Entry::State::Misplaced ? nullptr : archive.open(entry),
                           .crc32 = isWhole && entry.crc32 != 0U ? entry.crc32 : std::nullopt,
                           .isWhole = isWhole,
                           .isCompressed = entry.method != Entry::Method::Stored});
    }
    return members;
}

std::vector<ZipMember> completeMembers(const Twins& twins, std::vector<ZipMember> own,
                                       const std::vector<ZipMember>& twin)
{
    std::map<std::string, std::size_t> positions;
    for (const ZipMember& member : own)
        positions.emplace(member.name, positions.size());
    for (const ZipMember& member : twin) {
        const auto position = positions.find(member.name);
        if (position == positions.end())
            own.push_back(member);
        else if (!own[position->second].isWhole)
            own[position->second] = member;
    }
    if (const auto lost = std::ranges::find(own, false, &ZipMember::isWhole); lost != own.end())
        twins.refuse("it has no " + lost->name);
    return own;
}

WritePlan planZip(std::vector<ZipMember> members)
{
    constexpr std::uint64_t roomForHeaders = 256;
    WritePlan plan;
    for (const ZipMember& member : members)
        plan.size = checkedAdd(plan.size, checkedAdd(member.bytes->size(), roomForHeaders));
    if (std::ranges::any_of(members, &ZipMember::isCompressed))
        plan.notes.emplace_back("The archive is packed anew, without compression.");
    plan.files.push_back({.write = [members = std::move(members)](ByteSink& sink) {
        zip::Writer archive(sink);
        for (const ZipMember& member : members)
            archive.add(member.name, *member.bytes, member.crc32);
        archive.finish();
    }});
    return plan;
}

std::optional<WritePlan> copyOrRepack(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    if (std::optional<WritePlan> copy = copyIfUnchanged(source, edits, stop))
        return copy;
    if (!changesNothing(source, edits) || std::ranges::any_of(source.findings(), mayHaveTakenEntries))
        return std::nullopt;
    std::vector<ZipMember> members = membersOf(source.openFiles().front(), stop);
    if (!std::ranges::all_of(members, &ZipMember::isWhole))
        return std::nullopt;
    return planZip(std::move(members));
}

} // namespace ckpt
