#pragma once

#include "model/analysis/statistics/summary.h"

namespace ckpt {

/// Where a tensor's NaN and Inf lie, if that shows that they were put there on purpose.
enum class NonFiniteLayout : std::uint8_t {
    Scattered,
    UnderMask,
    EndsOfRisingRows, ///< As in bin edges from -Inf to Inf.
};

/// Reads the tensor again, but only if it has a mask or is small.
NonFiniteLayout nonFiniteLayoutOf(const Checkpoint& checkpoint, TensorId id, const Summary& summary,
                                  const std::stop_token& stop);

} // namespace ckpt
