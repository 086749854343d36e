#include "model/formats/contract/side_files.h"

#include "model/core/text.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/impostors/clues.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt {
namespace {

Finding leadsOutOfFolder(const std::string& name)
{
    return {FindingCode::Malformed, printable(name) + " would lie outside the folder, and was not opened.",
            "Do not trust the file that names it. If that is your own, correct the name."};
}

bool liesBeside(const std::string& path, const std::string& input)
{
    const std::string target = realPath(path);
    const auto isIn = [&](const std::string& folder) { return target.starts_with(joinPath(folder, "")); };
    return isIn(realPath(folderOf(input))) || isIn(folderOf(realPath(input)));
}

/// Bare values have no signature, so the text of a failed download would otherwise pass for numbers.
std::optional<Finding> failedDownload(const SharedFile& file)
{
    std::optional<impostors::Diagnosis> text = impostors::diagnoseText(Input(file, file->path()));
    if (text && (text->finding.code == FindingCode::GitLfsPointer || text->finding.code == FindingCode::WebPage))
        return std::move(text->finding);
    return std::nullopt;
}

} // namespace

std::optional<Finding> obstacleToOpening(const std::string& name, const std::string& path, const std::string& subject)
{
    if (!staysInFolder(name))
        return leadsOutOfFolder(name);
    if (isMissing(path))
        return Finding{FindingCode::MissingShard, printable(subject) + " is missing."};
    if (stampOf(path).value_or(FileStamp()).kind != EntryKind::File)
        return Finding{FindingCode::MissingShard, printable(subject) + " is not a regular file."};
    return std::nullopt;
}

SideFiles::Opened SideFiles::open(const std::string& name)
{
    const std::string path = joinPath(folderOf(m_inputPath), name);
    if (std::optional<Finding> obstacle = obstacleToOpening(name, path, name))
        return {.failure = std::move(obstacle)};
    if (m_links == Links::IntoInputsFolder && stampOf(path) && !liesBeside(path, m_inputPath))
        return {.failure = leadsOutOfFolder(name)};
    Opened opened;
    try {
        const auto file = std::make_shared<const File>(path);
        opened = {file, m_builder.addFile(file), failedDownload(file)};
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::System)
            throw;
        opened.failure = Finding::from(error);
    }
    if (opened.failure)
        opened.failure->message.insert(0, printable(name) + ": ");
    return opened;
}

Storage SideFiles::storageAt(const std::string& name, ByteRange range)
{
    const std::uint64_t end = checkedAdd(range.offset, range.size);
    auto known = m_files.find(name);
    if (known == m_files.end())
        known = m_files.emplace(name, open(name)).first;
    Opened& file = known->second;
    file.neededSize = std::max(file.neededSize, range.size == 0 ? 0 : end);
    if (file.failure)
        return {.size = range.size};
    return {slice(file.bytes, range), range.size, Extent{file.id, range}};
}

StorageId SideFiles::add(const std::string& name, Storage storage)
{
    const bool isWhole = storage.isWhole();
    const StorageId id = m_builder.addStorage(std::move(storage));
    if (!isWhole)
        m_filesOfLostStorages.emplace(id, name);
    return id;
}

std::optional<Finding> SideFiles::faultOf(const std::string& name) const
{
    const Opened& file = m_files.at(name);
    if (file.failure || file.neededSize <= file.bytes->size())
        return file.failure;
    Finding cut = Finding::cutShort(file.neededSize, file.bytes->size());
    cut.message.insert(0, printable(name) + ": ");
    cut.extent->file = file.id;
    return cut;
}

void SideFiles::reportFaults()
{
    std::map<std::string, std::vector<TensorId>> lost;
    for (const TensorId id : m_builder.draft().tensorIds()) {
        for (const TensorView* view : m_builder.draft().tensor(id).views()) {
            if (const auto file = m_filesOfLostStorages.find(view->storage); file != m_filesOfLostStorages.end())
                lost[file->second].push_back(id);
        }
    }
    for (const auto& [name, file] : m_files) {
        if (std::optional<Finding> fault = faultOf(name)) {
            fault->tensors = std::move(lost[name]);
            m_builder.report(std::move(*fault));
        }
    }
}

std::optional<WritePlan> copyIfAlone(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    return source.files().size() == 1 ? copyIfUnchanged(source, edits, stop) : std::nullopt;
}

} // namespace ckpt
