#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/watch/types/judgement.h"
#include "model/watch/types/run.h"
#include "model/watch/types/watch_options.h"

#include <functional>

namespace ckpt::watch {

/// Any may be empty. All are called on the thread that watches.
struct WatchObservers {
    /// Once for each finished save, and again if a save before it, read later, shows that it has blown up.
    std::function<void(const SharedSave&, const Judgement&)> judged{};

    /// After the first listing, and then at most a few times a second. Movements are measured only if this is set.
    std::function<void(SharedRun)> changed{};

    /// For a save that was there at the start, and is found to be unfinished.
    std::function<void(const Save&)> waiting{};

    /// When a folder cannot be listed, and with no text when it can be again.
    std::function<void(const std::string&)> listingFailed{};
};

/// Polls a folder, since NFS sends no notifications, and judges each checkpoint in it. It never
/// writes or locks there. Throws when cancelled, and if the folder cannot be listed at the start.
void watchFolder(const std::string& folder, const WatchOptions& options, const WatchObservers& observers,
                 const Execution& execution = {});

} // namespace ckpt::watch
