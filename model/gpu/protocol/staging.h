#pragma once

#include "model/gpu/digest/digest.h"
#include "model/io/bytes.h"

#include <array>

namespace ckpt::gpu {

constexpr std::size_t batchBytes = 32 * mebibyte;
constexpr std::size_t mostPiecesInBatch = 4096;

/// One batch on its way to the GPU and back. The program fills the first two members, and the GPU the others.
struct Slot {
    alignas(4096) std::array<std::byte, batchBytes> sent;
    std::array<Piece, mostPiecesInBatch> pieces;
    alignas(4096) std::array<std::byte, batchBytes> returned;
    std::array<Digest, mostPiecesInBatch> digests;
};

/// The memory that the program shares with its worker, which pins it. A file's values are read straight into it, and
/// the GPU fetches them from there: one slot is filled while the other travels.
using Staging = std::array<Slot, 2>;

inline Staging& stagingIn(std::span<std::byte> memory)
{
    assert(memory.size() == sizeof(Staging));
    return *reinterpret_cast<Staging*>(memory.data());
}

} // namespace ckpt::gpu
