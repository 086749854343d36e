#pragma once

#include "model/codecs/compression/decoder.h"

#include <stop_token>

namespace ckpt {

/// The `size` bytes that `compressed` decodes to. Nothing is decoded until it is read, and none of it is kept.
/// Throws `ErrorKind::OverLimit` for a size that no real compressor reaches.
SharedBytes decompressed(Compression compression, SharedBytes compressed, std::uint64_t size);

/// A range of what `compressed` decodes to, for a stream whose other bytes are of no use.
SharedBytes decompressedPart(Compression compression, SharedBytes compressed, ByteRange range);

/// For a stream that does not state its size, and holds an archive. It is decoded once now, and both its ends are kept,
/// where an archive has its headers. Throws for damage.
SharedBytes decompressedArchive(Compression compression, SharedBytes compressed, const std::stop_token& stop);

/// Undoes HDF5's shuffle filter, which stores the first byte of every element, then every second byte, and so on.
SharedBytes unshuffled(SharedBytes shuffled, std::size_t elementSize);

} // namespace ckpt
