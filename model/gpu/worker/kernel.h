#pragma once

#include "model/gpu/digest/digest.h"

#include <cuda_runtime_api.h>

namespace ckpt::gpu {

/// Fails where the build has no code for the current GPU.
cudaError_t loadDigestKernel();

/// Queues the kernel that writes one digest for each of `count` pieces.
cudaError_t launchDigest(const Piece* pieces, std::uint32_t count, const std::byte* batch, Digest* digests,
                         cudaStream_t stream);

} // namespace ckpt::gpu
