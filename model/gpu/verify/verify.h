#pragma once

#include "model/analysis/scan/scan.h"
#include "model/gpu/types/verification.h"

namespace ckpt::gpu {

/// Loads tensors onto a GPU, digests them there and on the host, copies them back and compares. The file's own
/// checksums are checked on the way. Only saved values are sent, never an address from a file.
///
/// Whatever goes wrong is part of the result; only cancelling throws. `onProgress` is called on the caller's thread.
Verification verify(const Checkpoint& checkpoint, const VerifyRequest& request, const Execution& execution = {},
                    const ProgressCallback& onProgress = {});

} // namespace ckpt::gpu
