#pragma once

#include "model/analysis/roles/roles.h"
#include "model/analysis/scan/scan_results.h"
#include "model/core/remedy.h"

namespace ckpt {

struct Diagnosis {
    Verdict verdict = Verdict::Unchecked;
    std::string headline{};          ///< The verdict in a plain sentence or two.
    std::vector<Finding> findings{}; ///< The worst first, so the first one explains the verdict.
    std::vector<Remedy> remedies{};  ///< What the user can do about them, in the order in which to offer it.
    Roles roles{};
    bool hasWrongDigest = false; ///< A wrong SHA-256 does not say which bytes differ, so no export can mend the file.

    // These two are set for a folder, whose parts can fail separately.
    std::optional<bool> weightsLoad{};
    std::optional<bool> canResume{};

    /// The first with this code that nothing excuses, or null.
    const Finding* find(FindingCode code) const;

    /// The export among the remedies whose result is whole and loads on any machine. Null where nothing is wrong, and
    /// where no export would help: one with NaN would still have it.
    const Remedy* cure() const;
};

/// Judges a checkpoint by its structure and by the values read so far.
///
/// What the values suggest is only a note for entries that match one of the `globs`, by any of their names or
/// by a group above them. Damage and lost values cannot be excused: the file would still not load.
Diagnosis diagnose(const Manifest& checkpoint, const ScanResults& results, std::span<const std::string> globs = {});

} // namespace ckpt
