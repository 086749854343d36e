#pragma once

#include "model/core/value.h"

#include <optional>

namespace ckpt::gpu {

/// What the GPU computes from a tensor's stored values.
struct Figures {
    std::uint64_t checksum = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::optional<Value> min{}; ///< Of the finite elements.
    std::optional<Value> max{};
};

} // namespace ckpt::gpu
