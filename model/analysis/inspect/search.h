#pragma once

#include "model/values/tensor_reader.h"

#include <stop_token>

namespace ckpt {

/// The first NaN or Inf at or after a position in row-major order. It starts over at the end.
std::optional<std::uint64_t> findNonFinite(const TensorReader& reader, std::uint64_t from,
                                           const std::stop_token& stop = {});

} // namespace ckpt
