#pragma once

#include "model/analysis/roles/roles.h"
#include "model/analysis/scan/scan_results.h"

namespace ckpt {

struct Diagnosis {
    Verdict verdict = Verdict::Unchecked;
    std::string headline{};          ///< The verdict in a plain sentence or two.
    std::vector<Finding> findings{}; ///< The worst first, so the first one explains the verdict.
    Roles roles{};
    bool hasWrongDigest = false; ///< That puts the damage nowhere in particular, so no export can mend it.

    /// The first with this code that nothing excuses, or null.
    const Finding* find(FindingCode code) const;
};

/// Judges a checkpoint by its structure and by the values read so far.
///
/// What the values suggest is only a note for entries that match one of the `globs`, by any of their names or
/// by a group above them. Damage and lost values cannot be excused: the file would still not load.
Diagnosis diagnose(const Checkpoint& checkpoint, const ScanResults& results, std::span<const std::string> globs = {});

} // namespace ckpt
