#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace ckpt {

/// How a long computation runs.
struct Execution {
    std::stop_token stop{};
    unsigned threads = 0; ///< 0 is one for each core that we may use. Results never depend on it.

    unsigned threadCount() const;

    /// For work that needs little memory. While storage is slow it gets more threads than cores, since most just wait.
    Execution forReading() const;
};

/// Threads that stay for one loop after another, since starting them can take as long as a short loop.
class Crew {
public:
    using Task = std::function<void(std::size_t)>;

    explicit Crew(Execution execution) : m_execution(std::move(execution)) {}

    /// Calls `task(0)` to `task(count - 1)`, starting them in order, on the calling thread and on others.
    /// Throws `ErrorKind::Cancelled`, or else what the lowest failing task threw.
    void forEach(std::size_t count, const Task& task);

private:
    struct Loop;

    void hire(std::size_t helpers);
    void help(const std::stop_token& dismissal);

    Execution m_execution;
    std::mutex m_mutex;
    std::condition_variable_any m_loopStarted;
    std::condition_variable m_helperLeft;
    Loop* m_loop = nullptr;
    std::size_t m_busyHelpers = 0;
    std::vector<std::jthread> m_helpers;
};

/// One loop, by a crew of its own.
void parallelFor(std::size_t count, const Execution& execution, const Crew::Task& task);

} // namespace ckpt
