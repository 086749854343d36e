#include "model/gpu/worker/kernel.h"

namespace ckpt::gpu {
namespace {

static_assert((threadsPerPiece & (threadsPerPiece - 1)) == 0, "The shares are merged by halves.");

__global__ void digestPieces(const Piece* pieces, const std::byte* batch, Digest* digests)
{
    __shared__ Digest shares[threadsPerPiece];
    const Piece piece = pieces[blockIdx.x];
    shares[threadIdx.x] = digestShare(piece, batch, threadIdx.x, threadsPerPiece);
    for (unsigned half = threadsPerPiece / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            shares[threadIdx.x] = merged(shares[threadIdx.x], shares[threadIdx.x + half]);
    }
    if (threadIdx.x == 0)
        digests[blockIdx.x] = shares[0];
}

} // namespace

cudaError_t loadDigestKernel()
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, digestPieces);
}

cudaError_t launchDigest(const Piece* pieces, std::uint32_t count, const std::byte* batch, Digest* digests,
                         cudaStream_t stream)
{
    digestPieces<<<count, threadsPerPiece, 0, stream>>>(pieces, batch, digests);
    return cudaGetLastError();
}

} // namespace ckpt::gpu
