#pragma once

#include "model/analysis/scan/diagnosis.h"

namespace ckpt {

/// Puts a diagnosis's verdict and findings into the sentence that the user reads first.
std::string headlineOf(const Manifest& checkpoint, const ScanResults& results, const Diagnosis& diagnosis);

} // namespace ckpt
