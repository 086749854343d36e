#include "app/cli/session.h"

#include "model/engine/local_engine.h"
#include "model/reports/common/remedy_text.h"

#include <utility>

namespace ckpt::cli {

Session::Session(std::stop_token interrupt) : m_interrupt(std::move(interrupt)), m_engine(makeLocalEngine(m_runner)) {}

Session::~Session()
{
    if (m_job.isRunning()) {
        m_job.cancel();
        m_runner.waitForAll(); // An export removes its unfinished file.
    }
    // This is enough to close most checkpoints and reap their workers. Freeing a huge tree is not worth waiting for.
    m_runner.waitForAll(std::chrono::milliseconds(10));
}

CheckpointHandle Session::open(const std::string& path)
{
    return {*m_engine, ask(&Engine::open, path)};
}

ScanResults Session::scan(const CheckpointHandle& checkpoint, const ScanOptions& options, ProgressCallback onProgress)
{
    ScanResults results;
    try {
        follow(
            &Engine::scan, {checkpoint.id(), options}, [&](ScanUpdate update) { results.add(std::move(update)); },
            std::move(onProgress));
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Cancelled)
            throw;
    }
    return results;
}

void Session::wait()
{
    while (m_job.isRunning()) {
        if (!m_events.runOne(m_interrupt)) {
            m_job.interrupt(); // An export that has just given the file its name must still be reported.
            m_events.runOne();
        }
    }
    if (const std::optional<Failure> failure = std::exchange(m_failure, std::nullopt))
        throw Error(failure->kind, withFlags(failure->message, failure->remedies));
}

} // namespace ckpt::cli
