#include "model/formats/archive/archive_format.h"

#include "model/codecs/tar/writer.h"
#include "model/core/shell.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/archive/contents.h"
#include "model/formats/archive/graft.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/pytorch/zip_records.h"
#include "model/formats/registry.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::archive {
namespace {

using Member = Contents::Member;

/// Its path lies below the archive, so a reader that looks for files beside it finds none.
Input inputOf(const Member& member, const std::string& archivePath)
{
    return {member.bytes, archivePath + "/" + fileNameOf(member.name)};
}

/// An archive within the archive does not count.
const Format* formatOfMember(const Input& input)
{
    const auto match = std::ranges::find_if(allFormats(), [&](const Format* each) {
        return each != &format() && each->recognises && each->recognises(input);
    });
    return match == allFormats().end() ? nullptr : *match;
}

bool isCheckpoint(const Member& member, const std::string& archivePath)
{
    bool isKnown = false;
    ignoreDamage([&] {
        if (!member.bytes)
            return;
        // Going back and forth in a compressed member is slow, so its start must do.
        const Input input = member.liesInPlace ? inputOf(member, archivePath)
                                               : Input(textInMemory(member.bytes->readText(64 * kibibyte)), "");
        isKnown = formatOfMember(input) != nullptr;
    });
    return isKnown;
}

/// Such a file means something only together with others, and what could be read beside it is not the model.
bool isPartOfWhole(const Member& member)
{
    const std::string name = fileNameOf(member.name);
    return isAmong(extensionOf(name), {".distcp", ".index", ".ocdbt"}) ||
           isAmong(name, {".zarray", "zarr.json", "data.pkl", "sys_info", "serialized_state_dict.pt"});
}

bool recognises(const Input& input)
{
    if (pytorch::FirstRecord(input).isPadded)
        return false; // PyTorch wrote it, and no reader of its formats knew it, so it is damaged.
    const std::vector<Member> members = Contents::of(input).members;
    const auto opensInPlace = [&](const Member& member) {
        return member.liesInPlace && isCheckpoint(member, input.path);
    };
    return std::ranges::none_of(members, isPartOfWhole) && std::ranges::any_of(members, opensInPlace);
}

bool canBeEdited(const Contents& contents, std::size_t checkpoints)
{
    return contents.format.id == "tar" && !contents.damage && checkpoints == 1;
}

bool hasNothingToShow(const Checkpoint& content)
{
    const auto isHarmless = [](const Finding& finding) { return finding.verdict() == Verdict::Healthy; };
    return content.tensorIds().size() == 0 && std::ranges::all_of(content.findings(), isHarmless);
}

class Reader {
public:
    Reader(const Input& input, CheckpointBuilder& builder)
        : m_input(input), m_builder(builder), m_contents(Contents::of(input, builder.stopToken()))
    {
    }

    void read()
    {
        m_builder.setFormat(m_contents.format);
        std::vector<const Member*> checkpoints;
        std::vector<std::string> others;
        for (const Member& member : m_contents.members) {
            throwIfCancelled(m_builder.stopToken());
            if (isCheckpoint(member, m_input.path))
                checkpoints.push_back(&member);
            else
                others.push_back(printable(member.name));
        }
        if (m_contents.damage)
            m_builder.report(*m_contents.damage);
        for (const Member* member : checkpoints) {
            if (!add(*member, checkpoints.size() == 1))
                return;
        }
        if (!others.empty() && !checkpoints.empty() && hasNothingToShow(m_builder.draft())) {
            giveUp(*checkpoints.front(), "has no tensors, so any weights are in one that cannot be read");
            return;
        }
        if (!canBeEdited(m_contents, checkpoints.size())) {
            FormatInfo info = m_builder.draft().format();
            info.conversionExtension = ".pt";
            m_builder.setFormat(info);
        }
        if (!others.empty())
            m_builder.report({.code = FindingCode::NotLoaded,
                              .message = "These members of the archive are not read: " + listInWords(others) + ".",
                              .remedy = "If they belong to the model, unpack the archive and open the folder."});
    }

private:
    /// False if the archive has to be unpacked after all.
    bool add(const Member& member, bool isOnlyOne)
    {
        if (!member.liesInPlace)
            return giveUp(member, "is compressed");
        const SharedCheckpoint content = readCheckpoint(inputOf(member, m_input.path), m_builder.stopToken());
        if (std::ranges::count(content->findings(), FindingCode::MissingShard, &Finding::code) > 0)
            return giveUp(member, "needs other files beside it");

        const Node& top = content->node(rootNode);
        const NodeId group =
            isOnlyOne ? rootNode : m_builder.addGroup(rootNode, Segment::key(member.name), top.groupKind, top.typeName);
        if (isOnlyOne)
            describeAs(*content, member);
        const auto reword = [&](const Finding& finding) {
            const bool isSameCut = finding.code == FindingCode::Truncated && !m_input.bytes->contains(member.range) &&
                                   m_contents.damage && m_contents.damage->code == FindingCode::Truncated;
            return isSameCut ? m_contents.damage->message : printable(member.name) + ": " + finding.message;
        };
        graft(*content, member.range.offset, group, reword, m_builder);

        if (member.crc32 && !content->format().checksumsValues) {
            Storage whole = Storage::at(m_input.bytes, member.range);
            whole.crc32 = member.crc32;
            m_builder.addStorage(std::move(whole));
        }
        return true;
    }

    void describeAs(const Checkpoint& content, const Member& member)
    {
        FormatInfo info = content.format();
        info.checksumsValues = info.checksumsValues || m_contents.format.checksumsValues;
        m_builder.setFormat(info);
        m_builder.describeRoot(content.node(rootNode).groupKind, content.node(rootNode).typeName);
        m_builder.addProperty("Member of a " + std::string(m_contents.format.name), printable(member.name));
        for (const auto& [name, value] : content.properties())
            m_builder.addProperty(name, value);
    }

    bool giveUp(const Member& member, std::string_view reason)
    {
        m_builder.discardContent();
        m_builder.report({.code = FindingCode::Wrapped,
                          .message = "This is a " + std::string(m_contents.format.name) + ", whose member " +
                                     printable(member.name) + " " + std::string(reason) + ".",
                          .snippet = std::string(m_contents.unpacker) + " " + shellQuoted(m_input.path)});
        return false;
    }

    const Input& m_input;
    CheckpointBuilder& m_builder;
    Contents m_contents;
};

/// The one checkpoint of a whole tar archive is edited as a file of its own would be. It has the same ids either way.
std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    if (std::optional<WritePlan> copy = copyIfUnchanged(source, edits, stop))
        return copy;
    const SharedFile& file = source.openFiles().front();
    const Contents contents = Contents::of(Input(file, source.path()), stop);
    const auto isEditable = [&](const Member& member) { return isCheckpoint(member, source.path()); };
    if (!canBeEdited(contents, std::ranges::count_if(contents.members, isEditable)))
        return std::nullopt;

    const Member& member = *std::ranges::find_if(contents.members, isEditable);
    const Input input = inputOf(member, source.path());
    const Format& inner = *formatOfMember(input);
    CheckpointBuilder builder(input.path, stop);
    builder.addFile(std::make_shared<const File>(*file, member.range));
    attempt(builder, [&] { inner.read(input, builder); });
    const SharedCheckpoint alone = std::move(builder).finish();
    std::optional<WritePlan> plan = inner.edit ? inner.edit(*alone, edits, stop) : std::nullopt;
    if (!plan || plan->files.size() != 1)
        return std::nullopt;

    const std::vector<tar::Archive::Member> all = tar::Archive::read(*file, mostHeaders).members;
    const auto isIt = [&](const tar::Archive::Member& each) { return each.range.offset == member.range.offset; };
    plan->size += file->size() - member.range.size;
    // The member's plan may read from `alone` for as long as it runs.
    plan->files.front().write = [file, alone, place = *std::ranges::find_if(all, isIt),
                                 writeMember = std::move(plan->files.front().write)](ByteSink& sink) {
        tar::copyWithNewMember(*file, place, writeMember, sink);
    };
    return plan;
}

} // namespace

const Format& format()
{
    static const Format row = {
        .name = "Archive",
        .extensions = {".nemo", ".tar", ".zip"},
        .recognises = recognises,
        .read = [](const Input& input, CheckpointBuilder& builder) { Reader(input, builder).read(); },
        .edit = edit,
        .namesLieAmongValues = true};
    return row;
}

} // namespace ckpt::archive
