#include "model/export/target.h"

#include "model/core/text.h"
#include "model/io/system.h"
#include "model/layouts/open.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ckpt {
namespace {

/// Adds cancelling and progress to a writer, which then needs to know of neither.
class ProgressSink final : public ByteSink {
public:
    ProgressSink(ByteSink& sink, std::stop_token stop, std::function<void(std::uint64_t)> onWritten)
        : m_sink(sink), m_stop(std::move(stop)), m_onWritten(std::move(onWritten))
    {
    }

    std::uint64_t size() const override { return m_sink.size(); }
    void overwrite(std::uint64_t offset, ByteSpan bytes) override { m_sink.overwrite(offset, bytes); }

    void write(ByteSpan bytes) override
    {
        throwIfCancelled(m_stop);
        m_sink.write(bytes);
        report();
    }

    bool clone(const ByteSource& source, ByteRange range) override
    {
        throwIfCancelled(m_stop);
        const bool isCloned = m_sink.clone(source, range);
        report();
        return isCloned;
    }

private:
    void report()
    {
        if (m_onWritten && size() - m_reported >= mebibyte)
            m_onWritten(size() - std::exchange(m_reported, size()));
    }

    ByteSink& m_sink;
    std::stop_token m_stop;
    std::function<void(std::uint64_t)> m_onWritten;
    std::uint64_t m_reported = 0;
};

bool isFileOrItsFolder(const FileStamp& target, const File& input)
{
    const std::optional<FileStamp> folder = stampOf(folderOf(input.path()));
    return target.isSameFileAs(input.stamp()) || (folder && target.isSameFileAs(*folder));
}

bool writesFolder(const WritePlan& plan)
{
    return !plan.files.front().name.empty();
}

} // namespace

ExportTarget::ExportTarget(const ExportRequest& request, const ExportInputs& inputs)
    : m_path(request.target), m_mayReplace(request.replaceTarget), m_inputs(inputs.all())
{
    for (auto& [input, role] : m_inputs) {
        CheckpointBuilder files(input->path());
        for (const SharedFile& file : input->openFiles())
            files.addFile(file);
        if (input->composition())
            files.composition().folder = input->composition()->folder;
        input = std::move(files).finish();
    }
}

void ExportTarget::refuse(std::string_view reason, std::initializer_list<Remedy::Action> actions) const
{
    throw Refusal(fmt::format("{} {}.", m_path, reason), actions);
}

/// The files of each input, and the folder of one that has several.
std::vector<std::string> ExportTarget::inputPaths() const
{
    std::vector<std::string> paths;
    for (const auto& [input, role] : m_inputs) {
        for (const FileInfo& file : input->files())
            paths.push_back(file.path);
        if (input->composition())
            paths.push_back(input->composition()->folder);
    }
    return paths;
}

void ExportTarget::requireNotAnInput() const
{
    if (m_path.empty())
        throw Refusal("The export has no name.");
    const std::optional<FileStamp> target = stampOf(m_path);
    const auto isTarget = [&](const SharedFile& file) { return target && isFileOrItsFolder(*target, *file); };
    for (const auto& [input, role] : m_inputs) {
        if (std::ranges::any_of(input->openFiles(), isTarget))
            refuse(fmt::format("is the {}{}, which an export never replaces",
                               target->kind == EntryKind::Folder ? "folder of the " : "", role));
    }
}

/// Replacing a folder deletes it, so it may hold nothing but what an earlier run of this export wrote.
void ExportTarget::requireReplaceableFolder(const WritePlan& plan, const std::string& subfolder) const
{
    for (const FolderEntry& entry : entriesOf(joinPath(m_path, subfolder))) {
        const std::string name = subfolder + entry.name;
        const bool isFile = stampOf(joinPath(m_path, name)).value_or(FileStamp()).kind == EntryKind::File;
        const auto liesBelow = [&](const PlannedFile& file) { return file.name.starts_with(name + "/"); };
        if (entry.type == FolderEntry::Type::Folder && std::ranges::any_of(plan.files, liesBelow))
            requireReplaceableFolder(plan, name + "/");
        else if (!isFile || std::ranges::find(plan.files, name, &PlannedFile::name) == plan.files.end())
            refuse("holds " + name + ", which replacing the folder would delete");
    }
}

void ExportTarget::requireVacantOrReplaceable(EntryKind kind) const
{
    if (const std::optional<FileStamp> existing = stampOf(m_path); existing && existing->kind == kind && !m_mayReplace)
        refuse("already exists, and is replaced only on request", {Remedy::Action::ReplaceTarget});
}

void ExportTarget::requireRoomFor(const WritePlan& plan) const
{
    if (const std::optional<FileStamp> existing = stampOf(m_path)) {
        if (existing->kind != (writesFolder(plan) ? EntryKind::Folder : EntryKind::File))
            refuse(writesFolder(plan) ? "is not a folder" : "is not a regular file");
        requireVacantOrReplaceable(existing->kind);
        if (writesFolder(plan))
            requireReplaceableFolder(plan);
    }
    const std::string folder = folderOf(m_path);
    if (freeBytesIn(folder).value_or(plan.size) < plan.size)
        DraftFolder::removeAbandoned(folder, inputPaths());
    const std::optional<std::uint64_t> room = freeBytesIn(folder);
    if (room && *room < plan.size)
        refuse(fmt::format("needs about {}, and there is no space left on its disk beyond {}", readableSize(plan.size),
                           readableSize(*room)));
}

void ExportTarget::throwIfInputsChanged() const
{
    for (const auto& [input, role] : m_inputs)
        input->throwIfChanged();
}

Draft ExportTarget::writeDraft(WritePlan& plan, const std::stop_token& stop,
                               const std::function<void(std::uint64_t)>& onWritten) const
{
    std::vector<std::string> inputs = inputPaths();
    inputs.insert(inputs.end(), plan.otherInputs.begin(), plan.otherInputs.end());
    auto output = std::make_unique<AtomicOutput>(
        m_path, writesFolder(plan) ? AtomicOutput::Kind::Folder : AtomicOutput::Kind::File, inputs);
    for (PlannedFile& planned : plan.files) {
        FileSink& file = output->addFile(planned.name);
        ProgressSink sink(file, stop, onWritten);
        std::exchange(planned.write, nullptr)(sink);
        file.flush();
    }
    releaseFreedMemory();
    const std::string& draft = output->draftPath();
    SharedCheckpoint written = openAsStored(plan.entry.empty() ? draft : joinPath(draft, plan.entry), stop);
    return {std::move(output), std::move(written)};
}

void ExportTarget::commit(const Draft& draft) const
{
    requireNotAnInput();
    draft.output->commit(m_mayReplace ? IfExists::Replace : IfExists::Refuse);
}

} // namespace ckpt
