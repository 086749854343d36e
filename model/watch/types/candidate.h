#pragma once

#include "model/io/paths.h"

namespace ckpt::watch {

/// What a file's name says about it.
enum class NameKind : std::uint8_t {
    Other,       ///< A log, a picture, source code. It is never opened.
    Temporary,   ///< It will be renamed or deleted. It is never opened.
    Undecided,   ///< A checkpoint if it holds tensors: data.bin, step_100.
    MaybeRecord, ///< A checkpoint if it holds a model: best_metrics.pt may, and history.npz does not.
    Checkpoint,  ///< One whatever it holds.
};

/// A file as it was when its folder was last listed.
struct WatchedFile {
    std::string path;
    std::optional<FileStamp> stamp; ///< Empty for a shard that its index names and that is not there.

    bool operator==(const WatchedFile&) const = default;
};

/// What may be one checkpoint: a file, an index with its shards, or shards that have no index yet.
struct Candidate {
    std::string name; ///< Of the first file, below the watched folder.
    std::vector<WatchedFile> files;
    NameKind kind = NameKind::Undecided;
    std::uint32_t looseShards = 0; ///< For shards with no index, how many their names say there are.

    /// Changes while a temporary file beside some shards does, since that may be the next one.
    std::uint64_t activity = 0;

    const std::string& path() const { return files.front().path; }
    std::uint64_t size() const;
    std::int64_t modifiedNanoseconds() const; ///< The latest.
};

} // namespace ckpt::watch
