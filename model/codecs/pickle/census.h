#pragma once

#include "model/core/tally.h"
#include "model/io/byte_source.h"

#include <stop_token>

namespace ckpt::pickle {

struct Totals {
    std::uint64_t objects = 0; ///< No more than a reader would charge to its graph.
    Tally tree;                ///< Of dictionaries and sequences. What a class makes of its parts is not counted.
};

/// Counts the pickle at `offset` and keeps none of it, so it throws `ErrorKind::OverLimit` long before a reader would.
/// It reports no damage.
Totals takeCensus(const ByteSource& source, std::uint64_t offset, const std::stop_token& stop = {});

} // namespace ckpt::pickle
