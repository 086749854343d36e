#pragma once

#include "model/core/tally.h"
#include "model/io/byte_source.h"

namespace ckpt::jld2 {

/// Counts what the headers of a file's objects promise, in the order in which they lie and without decoding their
/// values. It reports no damage.
Tally takeCensus(const SharedBytes& file, const std::stop_token& stop = {});

} // namespace ckpt::jld2
