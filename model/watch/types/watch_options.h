#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace ckpt::watch {

struct WatchOptions {
    /// How long a file that looks incomplete must be still before it is called corrupt.
    std::chrono::milliseconds settle = std::chrono::seconds(60);

    std::vector<std::string> ignored{}; ///< Globs of tensors whose values raise no alarm.

    /// Ends once all that is there has a verdict. What keeps changing for longer than `settle` is `unchecked`.
    bool once = false;
};

} // namespace ckpt::watch
