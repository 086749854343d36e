#pragma once

#include "model/io/folder.h"
#include "model/watch/naming.h"

#include <map>
#include <stop_token>

namespace ckpt::watch {

/// A file as a sweep saw it.
struct Sighting {
    std::string path;
    std::optional<FileStamp> stamp; ///< Empty for a shard that its index names and that is not there.

    bool isCurrent() const { return stampOf(path) == stamp; }
    bool operator==(const Sighting&) const = default;
};

/// What may be one checkpoint: a file, an index with its shards, or shards that have no index yet.
struct Candidate {
    std::string name; ///< Of the first file, below the watched folder.
    std::vector<Sighting> files;
    NameKind kind = NameKind::Undecided;
    std::uint32_t looseShards = 0; ///< For shards with no index, how many their names say there are.

    /// Changes while a temporary file beside some shards does, since that may be the next one.
    std::uint64_t activity = 0;

    const std::string& path() const { return files.front().path; }
    std::uint64_t size() const;
    std::int64_t modifiedNanoseconds() const; ///< The latest.
    bool isCurrent() const;
};

struct Listing {
    std::vector<Candidate> candidates{};
    std::string trouble{}; ///< About a subfolder that cannot be listed.
};

/// Lists a folder and those below it, again and again. The only files that it opens are indexes that have changed.
class Sweeper {
public:
    explicit Sweeper(std::string folder) : m_folder(std::move(folder)) {}

    /// Throws if the folder itself cannot be listed.
    Listing sweep(const std::stop_token& stop);

private:
    struct Index {
        FileStamp stamp;
        std::vector<std::string> shards;
    };

    /// What was made of a name and an index in this sweep, and in the one before.
    template <typename Known>
    struct Memory {
        std::map<std::string, Known> now;
        std::map<std::string, Known> before;
    };

    void addFiles(const std::string& prefix, std::vector<std::string> names, Listing& listing);
    NameKind kindOf(const std::string& name);
    const std::vector<std::string>& shardsOf(const Sighting& index);

    std::string m_folder;
    Memory<NameKind> m_kinds;
    Memory<Index> m_indexes;
};

} // namespace ckpt::watch
