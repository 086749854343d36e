#include "model/jobs/event_queue.h"

namespace ckpt {

JobRunner::Dispatcher EventQueue::dispatcher()
{
    return [this](std::function<void()> callback) {
        const std::scoped_lock lock(m_mutex);
        m_callbacks.push_back(std::move(callback));
        m_posted.notify_one();
    };
}

bool EventQueue::runOneUntil(Deadline deadline, const std::stop_token& stop)
{
    std::unique_lock lock(m_mutex);
    if (!m_posted.wait_until(lock, stop, deadline, [this] { return !m_callbacks.empty(); }) || stop.stop_requested())
        return false;
    const std::function<void()> callback = std::move(m_callbacks.front());
    m_callbacks.pop_front();
    lock.unlock();
    callback();
    return true;
}

} // namespace ckpt
