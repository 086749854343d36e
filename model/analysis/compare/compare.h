#pragma once

#include "model/analysis/compare/comparison.h"
#include "model/analysis/scan/scan.h"

namespace ckpt {

/// Pairs the names and reads every pair. `onProgress` is called from any thread, one at a time.
///
/// What an `earlier` comparison of the same two checkpoints has found is not read again. Throws `ErrorKind::Refused`
/// for a file of which nothing could be read, and throws when cancelled or when a file changes on disk.
Comparison compareCheckpoints(ComparedFile a, ComparedFile b, const ComparisonOptions& options = {},
                              const Effort& effort = {}, const ProgressCallback& onProgress = {},
                              const Comparison* earlier = nullptr);

} // namespace ckpt
