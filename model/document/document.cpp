#include "model/document/document.h"

#include "model/formats/registry.h"

#include <algorithm>
#include <mutex>

namespace ckpt {
namespace {

/// Lets something through at most once in a while, so that a quick scan does not flood the window.
class Throttle {
public:
    bool isDue()
    {
        using namespace std::chrono_literals;
        const auto now = std::chrono::steady_clock::now();
        const bool due = now - m_last >= 50ms;
        m_last = due ? now : m_last;
        return due;
    }

private:
    std::chrono::steady_clock::time_point m_last;
};

template <typename Observer, typename... Arguments>
void notify(const Observer& observer, const Arguments&... arguments)
{
    if (observer)
        observer(arguments...);
}

} // namespace

struct Document::Wishes {
    std::mutex mutex;
    std::optional<std::vector<TensorId>> tensors;

    void passTo(Scan& scan)
    {
        const std::scoped_lock lock(mutex);
        if (tensors)
            scan.prefer(*std::exchange(tensors, std::nullopt));
    }
};

Document::Document(JobRunner& runner, std::string path, Observers observers)
    : m_runner(runner),
      m_path(std::move(path)),
      m_observers(std::move(observers)),
      m_contents(std::make_shared<Contents>()),
      m_wishes(std::make_shared<Wishes>())
{
    reload();
}

Document::~Document()
{
    m_runner.dispose(std::move(m_contents));
}

void Document::setState(State state)
{
    if (std::exchange(m_state, state) != state)
        notify(m_observers.stateChanged);
}

void Document::reload()
{
    m_diagnosing.cancel();
    m_watching.cancel();
    const auto describe = [](SharedCheckpoint checkpoint) {
        Diagnosis diagnosis = diagnose(*checkpoint, {});
        return Contents{.checkpoint = std::move(checkpoint), .diagnosis = std::move(diagnosis)};
    };
    m_reading = m_runner.start(
        [path = m_path, describe](const JobContext& context) { return describe(openCheckpoint(path, context.stop())); },
        [this](Contents contents) { adopt(std::move(contents)); },
        [this, describe](const Error& error) {
            CheckpointBuilder builder(m_path);
            builder.report(Finding::from(error));
            adopt(describe(std::move(builder).finish()));
        });
    setState(State::Opening);
}

void Document::adopt(Contents contents)
{
    // Observers may still look at the old contents while they switch over.
    std::shared_ptr<Contents> old = std::exchange(m_contents, std::make_shared<Contents>(std::move(contents)));
    m_wishes = std::make_shared<Wishes>();
    m_progress = {};
    notify(m_observers.opened);
    notify(m_observers.diagnosed);
    m_runner.dispose(std::move(old));
    startScan();
}

void Document::prefer(std::vector<TensorId> tensors)
{
    const std::scoped_lock lock(m_wishes->mutex);
    m_wishes->tensors = std::move(tensors);
}

void Document::startScan()
{
    // The work runs on another thread, and uses `this` only inside what it posts.
    auto work = [this, checkpoint = checkpoint(), options = m_scanOptions, known = results(),
                 wishes = m_wishes](const JobContext& context) {
        Scan scan(*checkpoint, options, known);
        Throttle throttle;
        const auto onProgress = [&](Progress progress) {
            if (throttle.isDue())
                context.post([this, progress] { showProgress(progress); });
        };
        for (bool finished = false; !finished;) {
            wishes->passTo(scan);
            auto update = std::make_shared<ScanUpdate>(scan.next({.stop = context.stop()}, onProgress));
            finished = update->isLast;
            context.post([this, update] { receive(std::move(*update)); });
        }
    };
    m_reading = m_runner.start(std::move(work), [] {}, [this](const Error& error) { fail(error); });
    setState(State::Scanning);
}

void Document::showProgress(Progress progress)
{
    m_progress = progress;
    notify(m_observers.progressed);
}

void Document::receive(ScanUpdate update)
{
    std::vector<TensorId> tensors(update.tensors.size());
    std::ranges::transform(update.tensors, tensors.begin(), &TensorResult::id);
    m_contents->results.add(std::move(update));
    if (!tensors.empty())
        notify(m_observers.scanned, tensors);
    rediagnose();
}

void Document::fail(const Error& error)
{
    m_reading.cancel();
    m_contents->results.add({.findings = {Finding::from(error)}});
    setState(error.kind() == ErrorKind::ChangedOnDisk ? State::ChangedOnDisk : State::Stopped);
    rediagnose();
}

/// One diagnosis runs at a time, and takes in all that arrived during the last.
void Document::rediagnose()
{
    m_diagnosisIsStale = m_diagnosing.isRunning();
    if (m_diagnosisIsStale)
        return;
    m_diagnosing = m_runner.start([checkpoint = checkpoint(), known = results(), ignored = m_ignored](
                                      const JobContext&) { return diagnose(*checkpoint, known, ignored); },
                                  [this](Diagnosis diagnosis) {
                                      m_contents->diagnosis = std::move(diagnosis);
                                      notify(m_observers.diagnosed);
                                      if (m_diagnosisIsStale)
                                          rediagnose();
                                      else if (m_state == State::Scanning && results().isComplete())
                                          setState(State::Finished);
                                  },
                                  [this](const Error&) { setState(State::Stopped); });
}

void Document::setIgnored(std::vector<std::string> globs)
{
    m_ignored = std::move(globs);
    if (m_state != State::Opening)
        rediagnose();
}

void Document::checkDigest(std::optional<KnownDigest> expected)
{
    m_scanOptions.sha256 = true;
    m_scanOptions.expectedDigest = std::move(expected);
    reload();
}

void Document::cancelScan()
{
    if (m_state != State::Scanning || results().isComplete())
        return;
    m_reading.cancel();
    setState(State::Stopped);
}

void Document::resumeScan()
{
    if (m_state == State::Stopped)
        startScan();
}

void Document::checkForChanges()
{
    if (m_state == State::Opening || m_state == State::ChangedOnDisk || m_watching.isRunning())
        return;
    m_watching = m_runner.start([checkpoint = checkpoint()](const JobContext&) { checkpoint->throwIfChanged(); }, [] {},
                                [this](const Error& error) { fail(error); });
}

} // namespace ckpt
