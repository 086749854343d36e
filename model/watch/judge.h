#pragma once

#include "model/analysis/scan/diagnosis.h"
#include "model/watch/sweep.h"

namespace ckpt::watch {

/// What `check` would find.
struct Judgement {
    SharedCheckpoint checkpoint{};
    ScanResults results{};
    Diagnosis diagnosis{};
};

struct Ruling {
    enum class Kind : std::uint8_t { Judged, BeingWritten, NotACheckpoint };

    Kind kind;
    Judgement judgement{};
};

struct Circumstances {
    bool isSettled = false;             ///< It has been still for so long that what looks incomplete will stay so.
    bool wasOverwrittenInPlace = false; ///< The same file at the same size, so it may be half of each save.
};

/// Reads a candidate, and withholds the verdict wherever its writer may yet change it.
Ruling judge(const Candidate& candidate, Circumstances circumstances, std::span<const std::string> ignored,
             const Effort& effort);

/// For one that was not read, with the reason.
Judgement judgementOf(const Candidate& candidate, Finding finding);

/// Like `openCheckpoint`, and it also joins shards that have no index.
SharedCheckpoint openCandidate(const Candidate& candidate, const std::stop_token& stop);

} // namespace ckpt::watch
