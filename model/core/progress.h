#pragma once

#include <cstdint>
#include <functional>

namespace ckpt {

struct Progress {
    std::uint64_t done = 0; ///< In bytes.
    std::uint64_t total = 0;

    /// From 0 to 1.
    double share() const { return done < total ? static_cast<double>(done) / static_cast<double>(total) : total > 0; }
};

using ProgressCallback = std::function<void(Progress)>;

} // namespace ckpt
