#pragma once

#include "model/analysis/scan/scan_results.h"

namespace ckpt {

struct Diagnosis {
    Verdict verdict = Verdict::Unchecked;
    std::string headline{};          ///< The verdict in a plain sentence or two.
    std::vector<Finding> findings{}; ///< The worst first, so the first one explains the verdict.
};

/// Judges a checkpoint by its structure and by the values read so far.
///
/// NaN, Inf and zeros are only notes in tensors that match one of the `ignored` globs, by any of their names or by a
/// group above them. Damage and lost values cannot be excused: the file would still not load.
Diagnosis diagnose(const Checkpoint& checkpoint, const ScanResults& results, std::span<const std::string> ignored = {});

} // namespace ckpt
