#pragma once

#include "model/io/byte_source.h"

#include <stop_token>

namespace ckpt::pickle {

/// No more than what reading the pickle at `offset` would charge to its graph. It keeps nothing, so it throws
/// `ErrorKind::OverLimit` long before a reader would. Damage ends the count.
std::uint64_t takeCensus(const ByteSource& source, std::uint64_t offset, const std::stop_token& stop = {});

} // namespace ckpt::pickle
