#pragma once

#include "model/io/bytes.h"

namespace ckpt::jld2 {

/// Bob Jenkins's hash with a seed of 0, which is the checksum of HDF5's records.
std::uint32_t lookup3(ByteSpan bytes);

} // namespace ckpt::jld2
