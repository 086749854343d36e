#pragma once

#include "model/codecs/compression/decoder.h"

namespace ckpt {

/// The `size` bytes that `compressed` decodes to. Nothing is decoded until it is read, and none of it is kept.
/// Throws `ErrorKind::OverLimit` for a size that no real compressor reaches.
SharedBytes decompressed(Compression compression, SharedBytes compressed, std::uint64_t size);

/// Undoes HDF5's shuffle filter, which stores the first byte of every element, then every second byte, and so on.
SharedBytes unshuffled(SharedBytes shuffled, std::size_t elementSize);

} // namespace ckpt
