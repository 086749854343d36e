#include "model/watch/folder_poller.h"

#include "model/core/text.h"
#include "model/io/error.h"
#include "model/watch/naming.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace ckpt::watch {
namespace {

WatchedFile stamped(std::string path)
{
    const std::optional<FileStamp> stamp = stampOf(path);
    return {std::move(path), stamp};
}

bool isCurrent(const WatchedFile& file)
{
    return stampOf(file.path) == file.stamp;
}

/// At any depth, since Orbax writes its values several folders down. A link to a folder might lead in a circle.
void addFilesIn(const std::string& folder, std::vector<WatchedFile>& files)
{
    const layouts::Listing listing = layouts::Listing::orEmpty(folder);
    for (const std::string& name : listing.files())
        files.push_back(stamped(listing.pathOf(name)));
    for (const std::string& name : listing.folders()) {
        if (!name.starts_with('.') && !isLink(listing.pathOf(name)))
            addFilesIn(listing.pathOf(name), files);
    }
}

Candidate candidateFor(const layouts::Save& save, const layouts::Listing& folder, const std::string& prefix)
{
    Candidate candidate = {.name = prefix + save.files.front(),
                           .files = {},
                           .kind = NameKind::Checkpoint,
                           .hasLayout = true,
                           .mayGrow = save.mayGrow,
                           .lacksIndex = save.lacksIndex,
                           .state = save.state};
    for (const std::string& name : save.files)
        candidate.files.push_back(stamped(folder.pathOf(name)));
    for (const std::string& name : save.folders)
        addFilesIn(folder.pathOf(name), candidate.files);
    if (save.isWholeFolder) {
        candidate.folder = folder.folder();
        candidate.name =
            prefix.empty() ? fileNameOf(absolutePath(folder.folder())) : prefix.substr(0, prefix.size() - 1);
    }
    return candidate;
}

std::string withoutNumbers(std::string name)
{
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
}

/// Finds the state that each step's folder lacks, and the steps before it have.
void compareWithEarlierSteps(std::vector<Candidate>& candidates)
{
    // Of a step's several candidates, the one that is the whole folder comes first.
    std::map<std::string, Candidate*, decltype(&naturalLess)> steps(naturalLess);
    for (Candidate& candidate : candidates) {
        const std::string folder = candidate.folder.empty() ? folderOf(candidate.name) : candidate.name;
        if (candidate.kind == NameKind::Checkpoint && layouts::stepInName(fileNameOf(folder)))
            steps.emplace(folder, &candidate);
    }
    std::map<std::string, std::map<std::string, std::string>> usualByRun;
    for (const auto& [folder, step] : steps) {
        auto& usual = usualByRun[joinPath(folderOf(folder), withoutNumbers(fileNameOf(folder)))];
        auto lacked = usual;
        for (const std::string& name : step->state) {
            lacked.erase(withoutNumbers(name));
            usual.emplace(withoutNumbers(name), name);
        }
        for (const auto& [kind, name] : lacked) {
            if (isMissing(joinPath(step->folder.empty() ? folderOf(step->path()) : step->folder, name)))
                step->lackedState.push_back(name);
        }
    }
}

} // namespace

bool isUnchanged(const Candidate& candidate)
{
    return std::ranges::all_of(candidate.files, isCurrent);
}

Listing FolderPoller::poll(const std::stop_token& stop)
{
    m_lastSurveys = std::exchange(m_surveys, {});

    Listing listing;
    std::set<std::pair<std::uint64_t, std::uint64_t>> visited;
    std::deque<std::string> prefixes = {""};
    while (!prefixes.empty()) {
        throwIfCancelled(stop);
        const std::string prefix = std::move(prefixes.front());
        prefixes.pop_front();
        const std::string path = prefix.empty() ? m_folder : joinPath(m_folder, prefix.substr(0, prefix.size() - 1));
        const std::optional<FileStamp> stamp = stampOf(path);
        if (stamp && !visited.emplace(stamp->device, stamp->inode).second)
            continue;

        std::vector<FolderEntry> entries;
        try {
            entries = entriesOf(path);
        } catch (const Error& error) {
            if (prefix.empty())
                throw;
            if (stampOf(path)) // Otherwise it was just deleted.
                listing.error = error.what();
        }
        const layouts::Listing folder(path, entries);
        const std::set<std::string> claimed = addCandidates(folder, prefix, listing);

        // Linked folders come last, so that latest -> step_500 does not take the place of step_500.
        for (const FolderEntry& entry : entries) {
            if (folder.hasFolder(entry.name) && !claimed.contains(entry.name) && !isSkippedFolder(entry.name))
                prefixes.insert(entry.type == FolderEntry::Type::Link ? prefixes.end() : prefixes.begin(),
                                prefix + entry.name + "/");
        }
    }
    compareWithEarlierSteps(listing.candidates);
    return listing;
}

const FolderPoller::Survey& FolderPoller::surveyOf(const layouts::Listing& folder)
{
    std::vector<std::string> names = folder.files();
    names.insert(names.end(), folder.folders().begin(), folder.folders().end());
    auto last = m_lastSurveys.extract(folder.folder());
    Survey& survey = m_surveys[folder.folder()] = last ? std::move(last.mapped()) : Survey();
    if (survey.names != names) {
        survey = {.names = std::move(names)};
        std::ranges::transform(folder.files(), std::back_inserter(survey.kinds), kindOfName);
    } else if (std::ranges::all_of(survey.files, isCurrent)) {
        return survey;
    }

    // Stamps come first, so that a file which changes while the layouts read it is read again.
    survey.files.clear();
    for (std::size_t i = 0; i < survey.kinds.size(); ++i) {
        if (survey.kinds[i] >= NameKind::Undecided || layouts::mayDescribeSave(folder.files()[i]))
            survey.files.push_back(stamped(folder.pathOf(folder.files()[i])));
    }
    survey.saves = layouts::savesIn(folder);
    std::erase_if(survey.saves, [](const layouts::Save& save) { return save.isPlainFile || layouts::isPointer(save); });
    return survey;
}

std::set<std::string> FolderPoller::addCandidates(const layouts::Listing& folder, const std::string& prefix,
                                                  Listing& listing)
{
    const Survey& survey = surveyOf(folder);
    std::uint64_t activity = 0;
    for (std::size_t i = 0; i < survey.kinds.size() && !survey.saves.empty(); ++i) {
        const FileStamp stamp = survey.kinds[i] == NameKind::Temporary
                                    ? stampOf(folder.pathOf(folder.files()[i])).value_or(FileStamp())
                                    : FileStamp();
        activity += stamp.size + stamp.modifiedNanoseconds;
    }

    std::set<std::string> claimedFiles;
    std::set<std::string> claimedFolders;
    for (const layouts::Save& save : survey.saves) {
        for (const std::string& name : save.files)
            claimedFiles.insert(folder.pathOf(name));
        claimedFolders.insert(save.folders.begin(), save.folders.end());
        listing.candidates.emplace_back(candidateFor(save, folder, prefix)).activity = activity;
    }
    for (const WatchedFile& file : survey.files) {
        const std::string name = fileNameOf(file.path);
        const NameKind kind = survey.kinds[std::ranges::lower_bound(folder.files(), name) - folder.files().begin()];
        if (kind >= NameKind::Undecided && file.stamp && file.stamp->kind == EntryKind::File &&
            !claimedFiles.contains(file.path))
            listing.candidates.push_back({prefix + name, {file}, kind});
    }
    return claimedFolders;
}

} // namespace ckpt::watch
