#pragma once

#include "model/core/value.h"
#include "model/gpu/digest/digest.h"

namespace ckpt::gpu {

/// A complex number counts as its two parts, and a quantized one as its integer.
Encoding encodingOf(DType dtype);

/// What the kernel must find.
Digest digestOnHost(const Piece& piece, const std::byte* batch);

/// A digest in the dtype's own terms.
struct Figures {
    std::uint64_t checksum = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::optional<Value> min{}; ///< Of the finite elements.
    std::optional<Value> max{};
};

Figures figuresOf(const Digest& digest, DType dtype);

/// The names of the figures in which two digests differ.
std::vector<std::string> differencesBetween(const Digest& a, const Digest& b);

} // namespace ckpt::gpu
