#pragma once

#include "model/core/storage.h"
#include "model/io/cursor.h"

#include <stop_token>

namespace ckpt::jls {

/// Steps over `count` booleans, which are written as runs of up to 127. The storage has a byte for each.
Storage skipBoolRuns(const SharedBytes& file, Cursor& cursor, std::uint64_t count, const std::stop_token& stop);

} // namespace ckpt::jls
