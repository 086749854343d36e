#pragma once

#include "model/core/tally.h"
#include "model/io/byte_source.h"

namespace ckpt::bson {

/// Counts what the documents of a file will put into the tree, and keeps none of them. It reports no damage.
Tally takeCensus(const ByteSource& file, const std::stop_token& stop = {});

} // namespace ckpt::bson
