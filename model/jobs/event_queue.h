#pragma once

#include "model/jobs/job_runner.h"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace ckpt {

/// The event loop of a home thread that does not have Qt's.
class EventQueue {
public:
    using Deadline = std::chrono::steady_clock::time_point;

    /// The queue must outlive the runner that gets this.
    JobRunner::Dispatcher dispatcher();

    /// Waits for the next callback and runs it. False if a stop was requested or the deadline passed first.
    bool runOne(const std::stop_token& stop = {}) { return runOneUntil(Deadline::max(), stop); }
    bool runOneUntil(Deadline deadline, const std::stop_token& stop = {});

private:
    std::mutex m_mutex;
    std::condition_variable_any m_posted;
    std::deque<std::function<void()>> m_callbacks;
};

} // namespace ckpt
