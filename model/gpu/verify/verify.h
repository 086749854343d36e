#pragma once

#include "model/analysis/scan/scan.h"
#include "model/gpu/verify/verification.h"

namespace ckpt::gpu {

struct VerifyRequest {
    int device = 0;
    std::vector<NodeId> selection = {rootNode}; ///< The tensors at or below these.
    WorkerOptions worker{};
};

/// Loads tensors onto a GPU, digests them there and on the host, copies them back and compares. The file's own
/// checksums are checked on the way. Only saved values are sent, never an address from a file.
///
/// Whatever goes wrong is part of the result; only cancelling throws. `onProgress` is called on the caller's thread.
Verification verify(const Checkpoint& checkpoint, const VerifyRequest& request, const Effort& effort = {},
                    const ProgressCallback& onProgress = {});

} // namespace ckpt::gpu
