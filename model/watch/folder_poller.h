#pragma once

#include "model/layouts/saves.h"
#include "model/watch/types/candidate.h"

#include <map>
#include <set>
#include <stop_token>

namespace ckpt::watch {

/// Whether its files on disk still have the stamps that it records.
bool isUnchanged(const Candidate& candidate);

struct Listing {
    std::vector<Candidate> candidates{};
    std::string error{}; ///< Why a subfolder cannot be listed.
};

/// Lists a folder and those below it, again and again. It opens files only in a folder that has changed.
class FolderPoller {
public:
    explicit FolderPoller(std::string folder) : m_folder(std::move(folder)) {}

    /// Throws if the folder itself cannot be listed.
    Listing poll(const std::stop_token& stop);

private:
    /// What the layouts made of a folder, which holds until a name or one of these files changes.
    struct Survey {
        std::vector<std::string> names{};
        std::vector<NameKind> kinds{}; ///< Of the files among them.
        std::vector<WatchedFile> files{};
        std::vector<layouts::Save> saves{};
    };

    const Survey& surveyOf(const layouts::Listing& folder);

    /// Returns the subfolders that are parts of a save.
    std::set<std::string> addCandidates(const layouts::Listing& folder, const std::string& prefix, Listing& listing);

    std::string m_folder;
    std::map<std::string, Survey> m_surveys;
    std::map<std::string, Survey> m_lastSurveys; ///< Of the poll before. One that no poll asks for is dropped.
};

} // namespace ckpt::watch
