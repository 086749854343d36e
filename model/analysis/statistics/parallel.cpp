#include "model/analysis/statistics/parallel.h"

#include "model/io/error.h"
#include "model/io/read_latency.h"
#include "model/io/system.h"

#include <algorithm>
#include <atomic>

namespace ckpt {
namespace {

/// Memory bandwidth runs out long before a login node's cores do.
constexpr unsigned mostThreads = 32;

} // namespace

Execution Execution::forReading() const
{
    return {stop, threads == 0 && readsAreSlow() ? mostThreads : threads};
}

unsigned Execution::threadCount() const
{
    return threads > 0 ? threads : std::min(usableCores(), mostThreads);
}

struct Crew::Loop {
    const Task& task;
    const std::stop_token& stop;
    std::size_t count;
    std::atomic<std::size_t> next = 0;
    std::mutex mutex{};
    std::size_t failedTask = count;
    std::exception_ptr failure{};

    bool hasTasksLeft() const { return next < count && !stop.stop_requested(); }

    void work()
    {
        for (std::size_t index = next++; index < count && !stop.stop_requested(); index = next++) {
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
    }
};

void Crew::forEach(std::size_t count, const Task& task)
{
    Loop loop = {task, m_execution.stop, count};
    std::unique_lock lock(m_mutex);
    m_loop = &loop;
    lock.unlock();
    m_loopStarted.notify_all();
    if (count > m_helpers.size() + 1)
        hire(std::min<std::size_t>(m_execution.threadCount(), count) - 1);
    loop.work();

    lock.lock();
    m_loop = nullptr;
    m_helperLeft.wait(lock, [this] { return m_busyHelpers == 0; });
    throwIfCancelled(m_execution.stop);
    if (loop.failure)
        std::rethrow_exception(loop.failure);
}

void Crew::hire(std::size_t helpers)
{
    while (m_helpers.size() < helpers) {
        try {
            m_helpers.emplace_back([this](const std::stop_token& dismissal) { help(dismissal); });
        } catch (const std::exception&) {
            break; // Shared machines limit a user's threads. Fewer only take longer.
        }
    }
}

void Crew::help(const std::stop_token& dismissal)
{
    std::unique_lock lock(m_mutex);
    while (m_loopStarted.wait(lock, dismissal, [this] { return m_loop && m_loop->hasTasksLeft(); })) {
        Loop& loop = *m_loop;
        ++m_busyHelpers;
        lock.unlock();
        loop.work();
        lock.lock();
        if (--m_busyHelpers == 0)
            m_helperLeft.notify_one();
    }
}

void parallelFor(std::size_t count, const Execution& execution, const Crew::Task& task)
{
    Crew(execution).forEach(count, task);
}

} // namespace ckpt
