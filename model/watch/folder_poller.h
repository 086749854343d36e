#pragma once

#include "model/watch/naming.h"

#include <map>
#include <stop_token>

namespace ckpt::watch {

/// Whether its files on disk still have the stamps that it records.
bool isUnchanged(const Candidate& candidate);

struct Listing {
    std::vector<Candidate> candidates{};
    std::string error{}; ///< Why a subfolder cannot be listed.
};

/// Lists a folder and those below it, again and again. The only files that it opens are indexes that have changed.
class FolderPoller {
public:
    explicit FolderPoller(std::string folder) : m_folder(std::move(folder)) {}

    /// Throws if the folder itself cannot be listed.
    Listing poll(const std::stop_token& stop);

private:
    struct Index {
        FileStamp stamp;
        std::vector<std::string> shards;
    };

    /// The entries that this poll has used, and those of the poll before.
    template <typename Entry>
    struct Cache {
        std::map<std::string, Entry> now;
        std::map<std::string, Entry> before;
    };

    void addFiles(const std::string& prefix, std::vector<std::string> names, Listing& listing);
    NameKind kindOf(const std::string& name);
    const std::vector<std::string>& shardsOf(const WatchedFile& index);

    std::string m_folder;
    Cache<NameKind> m_kinds;
    Cache<Index> m_indexes;
};

} // namespace ckpt::watch
