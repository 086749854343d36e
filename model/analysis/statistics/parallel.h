#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>

namespace ckpt {

/// How a long computation runs.
struct Execution {
    std::stop_token stop{};
    unsigned threads = 0; ///< 0 is one for each core that we may use. Results never depend on it.

    unsigned threadCount() const;
};

/// Calls `task(0)` to `task(count - 1)`, starting them in order, on the calling thread and on others.
/// Throws `ErrorKind::Cancelled`, or else what the lowest failing task threw.
void parallelFor(std::size_t count, const Execution& execution, const std::function<void(std::size_t)>& task);

} // namespace ckpt
