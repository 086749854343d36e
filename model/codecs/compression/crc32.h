#pragma once

#include "model/core/crc_kind.h"
#include "model/io/byte_source.h"

#include <stop_token>

namespace ckpt {

/// Zip's checksum. Pass the result back in to continue with the next block.
std::uint32_t crc32Of(ByteSpan bytes, std::uint32_t soFar = 0);

std::uint32_t crc32Of(const ByteSource& bytes, const std::stop_token& stop);

/// The checksum of two runs of bytes, one after the other, from theirs.
std::uint32_t joinCrc32(std::uint32_t first, std::uint32_t second, std::uint64_t secondSize);

/// Castagnoli's checksum, which TensorFlow and Orbax use.
std::uint32_t crc32cOf(ByteSpan bytes, std::uint32_t soFar = 0);
std::uint32_t joinCrc32c(std::uint32_t first, std::uint32_t second, std::uint64_t secondSize);

std::uint32_t crcOf(CrcKind kind, ByteSpan bytes, std::uint32_t soFar);
std::uint32_t joinCrcs(CrcKind kind, std::uint32_t first, std::uint32_t second, std::uint64_t secondSize);

} // namespace ckpt
