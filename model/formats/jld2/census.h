#pragma once

#include "model/core/tally.h"
#include "model/io/byte_source.h"

namespace ckpt::jld2 {

/// Counts what a file's objects will put into the tree, and keeps none of them. It reports no damage.
Tally takeCensus(const SharedBytes& file, const std::stop_token& stop = {});

} // namespace ckpt::jld2
