#include "model/document/job.h"

#include "model/io/system.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace ckpt {

/// Outlives the runner for as long as any of its threads does.
struct JobRunner::Shared {
    std::mutex mutex;
    Dispatcher dispatcher;
    std::size_t threads = 0;
    std::condition_variable threadEnded;
};

Job& Job::operator=(Job&& other) noexcept
{
    cancel();
    m_stop = std::move(other.m_stop);
    return *this;
}

void Job::cancel()
{
    m_stop.request_stop();
}

JobContext::JobContext(std::shared_ptr<JobRunner::Shared> shared, std::stop_source stop)
    : m_shared(std::move(shared)), m_stop(std::move(stop))
{
}

void JobContext::post(std::function<void()> callback) const
{
    const std::scoped_lock lock(m_shared->mutex);
    if (!m_shared->dispatcher)
        return;
    // Cancelling happens on the home thread too, so only there can a stale answer be told for certain.
    m_shared->dispatcher([token = stop(), callback = std::move(callback)] {
        if (!token.stop_requested())
            callback();
    });
}

JobRunner::JobRunner(Dispatcher dispatcher) : m_shared(std::make_shared<Shared>())
{
    m_shared->dispatcher = std::move(dispatcher);
}

JobRunner::~JobRunner()
{
    const std::scoped_lock lock(m_shared->mutex);
    m_shared->dispatcher = nullptr;
}

void JobRunner::detach(Callback run)
{
    const std::scoped_lock counting(m_shared->mutex);
    std::thread([shared = m_shared, run = std::move(run)]() mutable {
        giveWayToMainThread();         // A scan fills every core, and the window must still get one at once.
        std::exchange(run, nullptr)(); // Its captures must be gone before anyone hears that it has ended.
        const std::scoped_lock lock(shared->mutex);
        --shared->threads;
        shared->threadEnded.notify_all();
    }).detach();
    ++m_shared->threads;
}

Job JobRunner::launch(std::function<Callback(const JobContext&)> work, Failure failed)
{
    Job job;
    job.m_stop = std::stop_source();
    detach([context = JobContext(m_shared, job.m_stop), work = std::move(work), failed = std::move(failed)] {
        Callback outcome;
        try {
            outcome = work(context);
        } catch (const Error& error) {
            outcome = [failed, error] { failed(error); };
        } catch (const std::exception& exception) {
            outcome = [failed, error = Error(ErrorKind::System, exception.what())] { failed(error); };
        }
        context.post([source = context.m_stop, outcome = std::move(outcome)]() mutable {
            source.request_stop();
            outcome();
        });
    });
    return job;
}

void JobRunner::dispose(std::shared_ptr<const void> garbage)
{
    detach([garbage = std::move(garbage)] {});
}

bool JobRunner::waitForAll(std::chrono::milliseconds patience)
{
    std::unique_lock lock(m_shared->mutex);
    return m_shared->threadEnded.wait_for(lock, patience, [this] { return m_shared->threads == 0; });
}

} // namespace ckpt
