#pragma once

#include "model/analysis/scan/diagnosis.h"

namespace ckpt {

/// The one export that gives a checkpoint that is whole and loads on any machine.
struct CuringExport {
    std::string target;
    bool needsDonor = false;
    bool weightsOnly = false;
};

/// Empty where nothing is wrong, and where no export would help: one with NaN would still have it.
std::optional<CuringExport> cureFor(const Checkpoint& checkpoint, const Diagnosis& diagnosis);

} // namespace ckpt
