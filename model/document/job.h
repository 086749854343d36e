#pragma once

#include "model/io/error.h"

#include <chrono>
#include <functional>
#include <memory>

namespace ckpt {

/// Owns a piece of background work. Dropping or replacing it cancels the work without waiting for it, and none of its
/// callbacks runs afterwards, so they may capture whatever owns the job.
class [[nodiscard]] Job {
public:
    Job() = default;
    Job(Job&&) noexcept = default;
    Job& operator=(Job&& other) noexcept;
    ~Job() { cancel(); }

    void cancel();

    /// Until it is cancelled, or its last callback is about to run.
    bool isRunning() const { return m_stop.stop_possible() && !m_stop.stop_requested(); }

private:
    friend class JobRunner;

    std::stop_source m_stop{std::nostopstate};
};

class JobContext;

/// Runs each job on a thread of its own, and its callbacks on the home thread: the one that owns the jobs.
///
/// There is no pool, and nobody joins: a read from a dead NFS server blocks for ever, and must cost only its own job.
class JobRunner {
public:
    /// Called from any thread, to queue a function for the home thread.
    using Dispatcher = std::function<void(std::function<void()>)>;
    using Failure = std::function<void(const Error&)>;

    explicit JobRunner(Dispatcher dispatcher);
    JobRunner(const JobRunner&) = delete;
    JobRunner& operator=(const JobRunner&) = delete;
    ~JobRunner();

    /// Runs `work(const JobContext&)`, which must own its inputs. Then `done` gets what it returned, or `failed` what
    /// it threw.
    template <typename Work, typename Done>
    Job start(Work work, Done done, Failure failed)
    {
        using Result = std::invoke_result_t<Work&, const JobContext&>;
        return launch(
            [work = std::move(work), done = std::move(done)](const JobContext& context) mutable -> Callback {
                if constexpr (std::is_void_v<Result>) {
                    work(context);
                    return done;
                } else {
                    return [done, result = std::make_shared<Result>(work(context))] { done(std::move(*result)); };
                }
            },
            std::move(failed));
    }

    /// Lets go of something large on another thread. Freeing 100,000 tensors would stall the window.
    void dispose(std::shared_ptr<const void> garbage);

    /// For the end of the program: gives cancelled jobs time to clean up, and says whether they all have.
    bool waitForAll(std::chrono::milliseconds patience);

private:
    friend class JobContext;
    struct Shared;
    using Callback = std::function<void()>;

    Job launch(std::function<Callback(const JobContext&)> work, Failure failed);
    void detach(Callback run);

    std::shared_ptr<Shared> m_shared;
};

/// What running work has of its job.
class JobContext {
public:
    std::stop_token stop() const { return m_stop.get_token(); }

    /// Runs `callback` on the home thread, unless the job is cancelled by then. For progress and partial results.
    void post(std::function<void()> callback) const;

private:
    friend class JobRunner;

    JobContext(std::shared_ptr<JobRunner::Shared> shared, std::stop_source stop);

    std::shared_ptr<JobRunner::Shared> m_shared;
    std::stop_source m_stop;
};

} // namespace ckpt
