#pragma once

#include <stop_token>

namespace ckpt {

/// Owns a piece of background work. Dropping or replacing it cancels the work without waiting for it, and none of its
/// callbacks runs afterwards, so they may capture whatever owns the job.
class [[nodiscard]] Job {
public:
    Job() = default;

    /// Whoever runs the work ends it when a stop is requested, and requests one before its last callback.
    explicit Job(std::stop_source stop) : m_stop(std::move(stop)) {}

    Job(Job&&) noexcept = default;
    Job& operator=(Job&& other) noexcept
    {
        cancel();
        m_stop = std::move(other.m_stop);
        return *this;
    }
    ~Job() { cancel(); }

    void cancel() { m_stop.request_stop(); }

    /// Until it is cancelled, or its last callback is about to run.
    bool isRunning() const { return m_stop.stop_possible() && !m_stop.stop_requested(); }

private:
    std::stop_source m_stop{std::nostopstate};
};

} // namespace ckpt
