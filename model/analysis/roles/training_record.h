#pragma once

#include "model/analysis/roles/roles.h"
#include "model/analysis/scan/scan_results.h"

namespace ckpt {

/// What a checkpoint says of the run that wrote it.
struct TrainingRecord {
    std::optional<std::uint64_t> step{};
    std::optional<double> epoch{};
    std::optional<double> learningRate{};
    std::optional<double> loss{};

    /// A number that was saved as a tensor counts once the scan has read it.
    static TrainingRecord of(const Manifest& checkpoint, const Roles& roles, const ScanResults& results);
};

} // namespace ckpt
