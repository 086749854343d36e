#pragma once

#include "model/analysis/scan/scan_options.h"
#include "model/io/file.h"

namespace ckpt {

/// What a Hugging Face cache or download folder records for the file, if it lies in one.
std::optional<KnownDigest> recordedDigestOf(const File& file);

} // namespace ckpt
