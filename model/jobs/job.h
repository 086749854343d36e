#pragma once

#include <stop_token>

namespace ckpt {

/// Owns a piece of background work. Dropping or replacing it cancels the work without waiting for it, and none of its
/// callbacks runs afterwards, so they may capture whatever owns the job.
class [[nodiscard]] Job {
public:
    Job() = default;

    /// Whoever runs the work ends it when `work` is stopped, and calls back until `callbacks` is. It stops that one
    /// itself before its last callback.
    Job(std::stop_source work, std::stop_source callbacks) : m_work(std::move(work)), m_callbacks(std::move(callbacks))
    {
    }

    Job(Job&&) noexcept = default;
    Job& operator=(Job&& other) noexcept
    {
        cancel();
        m_work = std::move(other.m_work);
        m_callbacks = std::move(other.m_callbacks);
        return *this;
    }
    ~Job() { cancel(); }

    void cancel()
    {
        m_callbacks.request_stop();
        interrupt();
    }

    /// Stops the work, and still hears how it ended: it may be past the point where it can stop.
    void interrupt() { m_work.request_stop(); }

    /// Until it is cancelled, or its last callback is about to run.
    bool isRunning() const { return m_callbacks.stop_possible() && !m_callbacks.stop_requested(); }

private:
    std::stop_source m_work{std::nostopstate};
    std::stop_source m_callbacks{std::nostopstate};
};

} // namespace ckpt
