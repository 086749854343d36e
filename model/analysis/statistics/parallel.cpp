#include "model/analysis/statistics/parallel.h"

#include "model/io/error.h"
#include "model/io/system.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace ckpt {

unsigned Execution::threadCount() const
{
    // Memory bandwidth runs out long before a login node's cores do.
    constexpr unsigned mostThreads = 32;
    return threads > 0 ? threads : std::min(usableCores(), mostThreads);
}

void parallelFor(std::size_t count, const Execution& execution, const std::function<void(std::size_t)>& task)
{
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::size_t failedTask = count;
    std::exception_ptr failure;
    const auto work = [&] {
        for (std::size_t index = next++; index < count && !execution.stop.stop_requested(); index = next++) {
            try {
                task(index);
            } catch (...) {
                next = count;
                const std::scoped_lock lock(mutex);
                if (index < failedTask) {
                    failedTask = index;
                    failure = std::current_exception();
                }
            }
        }
    };

    std::vector<std::jthread> helpers;
    const std::size_t threads = count > 1 ? std::min<std::size_t>(execution.threadCount(), count) : 1;
    while (helpers.size() + 1 < threads) {
        try {
            helpers.emplace_back(work);
        } catch (const std::system_error&) {
            break; // Shared machines limit a user's threads. Fewer only take longer.
        }
    }
    work();
    helpers.clear();

    throwIfCancelled(execution.stop);
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace ckpt
