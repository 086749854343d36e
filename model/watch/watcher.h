#pragma once

#include "model/watch/run.h"

#include <chrono>
#include <functional>

namespace ckpt::watch {

struct WatchOptions {
    /// How long a file that looks incomplete must be still before it is called corrupt.
    std::chrono::milliseconds settle = std::chrono::seconds(60);

    std::vector<std::string> ignored{}; ///< As for `diagnose`.

    /// Ends once all that is there has a verdict. What keeps changing for longer than `settle` is `unchecked`.
    bool once = false;
};

enum class Next : std::uint8_t { Continue, Stop };

/// Any may be empty. All are called on the thread that watches.
struct WatchObservers {
    /// Once for each finished save, and again if a save before it, read later, shows that it has blown up.
    std::function<Next(const SharedSave&, const Judgement&)> judged{};

    /// After the first listing, and then at most a few times a second. Only with this are movements measured.
    std::function<void(SharedRun)> changed{};

    /// For a save that was there at the start, and is found to be unfinished.
    std::function<void(const Save&)> waiting{};

    /// When a folder cannot be listed, and with no text when it can be again.
    std::function<void(const std::string&)> troubled{};
};

/// Polls a folder, since NFS sends no notifications, and judges each checkpoint in it. It never
/// writes or locks there. Throws when cancelled, and if the folder cannot be listed at the start.
void watchFolder(const std::string& folder, const WatchOptions& options, const WatchObservers& observers,
                 const Effort& effort = {});

} // namespace ckpt::watch
