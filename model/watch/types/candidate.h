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

/// What may be one checkpoint: a file, or the files that a layout makes one save of.
struct Candidate {
    std::string name; ///< Below the watched folder.
    std::vector<WatchedFile> files;
    NameKind kind = NameKind::Undecided;
    std::string folder{}; ///< Where the save is a whole folder.
    bool hasLayout = false;
    bool mayGrow = false; ///< It is whole as it is, but its writer may yet add files.
    bool lacksIndex = false;
    std::vector<std::string> state{};       ///< The names of its files of training state.
    std::vector<std::string> lackedState{}; ///< Those that the run's earlier saves have, and it has not.

    /// Changes while a temporary file beside a save's does, since that may be its next one.
    std::uint64_t activity = 0;

    const std::string& path() const { return folder.empty() ? files.front().path : folder; }
    std::uint64_t size() const;
    std::int64_t modifiedNanoseconds() const; ///< The latest.
};

} // namespace ckpt::watch
