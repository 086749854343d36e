#pragma once

#include "model/analysis/scan/diagnosis.h"

namespace ckpt::watch {

/// What `check` would find in a save.
struct Judgement {
    SharedManifest manifest{};
    ScanResults results{};
    Diagnosis diagnosis{};
};

} // namespace ckpt::watch
