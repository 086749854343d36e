#pragma once

#include "model/io/byte_source.h"

#include <stop_token>

namespace ckpt {

/// The zeros on both sides of `offset`, which may be none.
ByteRange zerosAround(const ByteSource& file, std::uint64_t offset, const std::stop_token& stop);

} // namespace ckpt
