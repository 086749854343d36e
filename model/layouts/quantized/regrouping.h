#pragma once

#include "model/core/checkpoint.h"

#include <stop_token>

namespace ckpt::layouts {

/// The checkpoint with one tensor for each quantized weight, and its arrays beneath that. `stored` if it has none.
SharedCheckpoint withWeightsDecoded(const SharedCheckpoint& stored, const std::stop_token& stop);

} // namespace ckpt::layouts
