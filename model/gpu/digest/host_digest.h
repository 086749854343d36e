#pragma once

#include "model/core/dtype.h"
#include "model/gpu/digest/digest.h"
#include "model/gpu/types/figures.h"

namespace ckpt::gpu {

/// A complex number counts as its two parts, and a quantized one as its integer.
Encoding encodingOf(DType dtype);

/// The reference that the kernel's digest must equal.
Digest digestOnHost(const Piece& piece, const std::byte* batch);

/// Decodes a digest's ranks into values of `dtype`.
Figures figuresOf(const Digest& digest, DType dtype);

/// The names of the figures in which two digests differ.
std::vector<std::string> differencesBetween(const Digest& a, const Digest& b);

} // namespace ckpt::gpu
