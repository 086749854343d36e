#include "model/watch/watcher.h"

#include "model/document/job.h"
#include "model/watch/blow_up.h"
#include "model/watch/ledger.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>

namespace ckpt::watch {
namespace {

using namespace std::chrono_literals;

/// Up to this size a save has a lane of its own, so that its verdict never waits for a scan that takes minutes.
constexpr std::uint64_t smallSize = 128 * mebibyte;

constexpr Clock::duration shortestPause = 450ms;
constexpr Clock::duration longestPause = 2s;
constexpr Clock::duration betweenSnapshots = 200ms;

/// Makes the watching thread the home of its jobs.
class Inbox {
public:
    void post(std::function<void()> callback)
    {
        const std::scoped_lock lock(m_mutex);
        m_callbacks.push_back(std::move(callback));
        m_arrival.notify_one();
    }

    void runOrWait(Clock::time_point deadline, const std::stop_token& stop)
    {
        std::unique_lock lock(m_mutex);
        if (!m_arrival.wait_until(lock, stop, deadline, [this] { return !m_callbacks.empty(); }))
            return;
        const std::function<void()> callback = std::move(m_callbacks.front());
        m_callbacks.pop_front();
        lock.unlock();
        callback();
    }

private:
    std::mutex m_mutex;
    std::condition_variable_any m_arrival;
    std::deque<std::function<void()>> m_callbacks;
};

class Watcher {
public:
    Watcher(const std::string& folder, const WatchOptions& options, const WatchObservers& observers,
            const Effort& effort)
        : m_options(options), m_observers(observers), m_effort(effort), m_sweeper(folder), m_ledger(options.settle)
    {
    }

    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;

    ~Watcher()
    {
        m_lanes = {};
        m_measuring.cancel();
        m_runner.waitForAll(1s);
    }

    void run()
    {
        sweep();
        while (!m_isStopped && (!m_options.once || m_ledger.undecided() > 0)) {
            if (Clock::now() >= m_nextSweep)
                sweep();
            publish();
            startWork();
            m_inbox->runOrWait(hasNews() ? std::min(m_nextSweep, m_nextSnapshot) : m_nextSweep, m_effort.stop);
            throwIfCancelled(m_effort.stop);
        }
        m_nextSnapshot = {};
        publish();
    }

private:
    struct Lane {
        std::vector<Ledger::Case> queue{}; ///< The next is at the back.
        std::optional<Ledger::Case> current{};
        Job job{};
    };

    void sweep()
    {
        const Clock::time_point start = Clock::now();
        if (!m_isHurried)
            list();
        if (!m_firstSwept)
            m_firstSwept = Clock::now();
        m_isHurried = m_options.once && start > *m_firstSwept + m_options.settle + longestPause;
        queueCases();

        // An idle watch takes half a percent of a core, unless that would make it late. A huge tree must be.
        const Clock::duration cost = Clock::now() - start;
        const Clock::duration pause =
            m_ledger.undecided() > 0 ? shortestPause : std::clamp(200 * cost, shortestPause, longestPause);
        m_nextSweep = Clock::now() + std::max(pause, 10 * cost);
    }

    void list()
    {
        std::string trouble;
        try {
            Listing listing = m_sweeper.sweep(m_effort.stop);
            m_ledger.update(std::move(listing.candidates), Clock::now(), std::chrono::system_clock::now());
            trouble = std::move(listing.trouble);
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::Cancelled || !m_firstSwept)
                throw;
            trouble = error.what(); // A file server may come back, so nothing is forgotten.
        }
        if (std::exchange(m_trouble, trouble) != trouble && m_observers.troubled)
            m_observers.troubled(trouble);
    }

    void queueCases()
    {
        for (Lane& lane : m_lanes) {
            lane.queue.clear();
            if (lane.current && !m_ledger.isOpen(*lane.current))
                lane = {};
        }
        // A save is held against those before it. In a single pass nobody waits for the newest, so they go first.
        const auto order = m_options.once ? Ledger::Backlog::OldestFirst : Ledger::Backlog::NewestFirst;
        for (Ledger::Case& pending : m_ledger.due(m_isHurried, order)) {
            Lane& lane = m_lanes[pending.save->candidate.size() <= smallSize ? 0 : 1];
            if (!lane.current || lane.current->save->id != pending.save->id)
                lane.queue.push_back(std::move(pending));
        }
    }

    void startWork()
    {
        for (Lane& lane : m_lanes) {
            if (!lane.current && !lane.queue.empty())
                startJudging(lane);
        }
        const bool isJudging = std::ranges::any_of(m_lanes, [](const Lane& lane) { return lane.current.has_value(); });
        if (!isJudging && !m_measuring.isRunning() && !m_unmeasured.empty())
            startMeasuring();
    }

    void startJudging(Lane& lane)
    {
        lane.current = std::move(lane.queue.back());
        lane.queue.pop_back();
        const auto done = [this, &lane, start = Clock::now()](Ruling ruling) {
            conclude(*std::exchange(lane.current, {}), std::move(ruling), Clock::now() - start);
        };
        lane.job = m_runner.start(
            [pending = *lane.current, ignored = m_options.ignored, threads = m_effort.threads](const JobContext& job) {
                return judge(pending.save->candidate, pending.circumstances, ignored, {job.stop(), threads});
            },
            done,
            [done, save = lane.current->save](const Error& error) {
                done({Ruling::Kind::Judged, judgementOf(save->candidate, Finding::from(error))});
            });
    }

    void conclude(const Ledger::Case& pending, Ruling ruling, Clock::duration cost)
    {
        const Candidate& candidate = pending.save->candidate;
        if (ruling.kind == Ruling::Kind::BeingWritten && m_isHurried) {
            ruling = {candidate.kind == NameKind::Checkpoint && stampOf(candidate.path())
                          ? Ruling::Kind::Judged
                          : Ruling::Kind::NotACheckpoint,
                      judgementOf(candidate, {FindingCode::ChangedOnDisk, "The file is still being written."})};
        }
        if (ruling.kind == Ruling::Kind::BeingWritten && pending.save->state == Save::State::Waiting &&
            candidate.kind == NameKind::Checkpoint && m_observers.waiting)
            m_observers.waiting(*pending.save);

        // A writer that maps its file can finish it without changing its size or date, so look again regardless.
        SharedSave save = m_ledger.close(pending, ruling, Clock::now() + 20 * cost);
        if (!save)
            return;
        Run run(m_ledger.saves());
        if (std::optional<Finding> blowUp = blowUpOf(*save, run)) {
            Judgement& judgement = ruling.judgement;
            judgement.results.add({.findings = {std::move(*blowUp)}});
            judgement.diagnosis = diagnose(*judgement.checkpoint, judgement.results, m_options.ignored);
            save = m_ledger.close(pending, ruling, {});
            run = Run(m_ledger.saves());
        }

        // A later save may have been judged first, with nothing or with this one to be held against.
        if (const SharedSave next = healthySuccessorOf(*save, run); next && blowUpOf(*next, run))
            m_ledger.reopen(*next);
        if (m_observers.judged)
            m_isStopped = m_observers.judged(save, ruling.judgement) == Next::Stop;
    }

    void startMeasuring()
    {
        const auto pair = m_unmeasured.back();
        m_unmeasured.pop_back();
        m_beingMeasured = pair.second->id;
        m_measuring = m_runner.start(
            [pair, threads = m_effort.threads](const JobContext& job) {
                return measureMovement(*pair.first, *pair.second, {job.stop(), threads});
            },
            [this, pair](Movement movement) { m_ledger.setMovement(*pair.second, std::move(movement)); },
            [](const Error& /*outOfMemory*/) {});
    }

    bool hasNews() const { return m_observers.changed && m_published != m_ledger.revision(); }

    void publish()
    {
        if (!hasNews() || Clock::now() < m_nextSnapshot)
            return;
        const auto snapshot = std::make_shared<const Run>(m_ledger.saves());
        m_published = m_ledger.revision();
        m_nextSnapshot = Clock::now() + betweenSnapshots;
        findUnmeasured(*snapshot);
        m_observers.changed(snapshot);
    }

    void findUnmeasured(const Run& snapshot)
    {
        m_unmeasured.clear();
        for (const Series& series : snapshot.series()) {
            SharedSave previous;
            for (const SharedSave& save : series.saves) {
                if (!save->hasValues())
                    continue;
                const bool isUnderWay = m_measuring.isRunning() && m_beingMeasured == save->id;
                if (previous && !previous->isGone && !save->isGone && !isUnderWay &&
                    (!save->movement || save->movement->since != previous->id))
                    m_unmeasured.emplace_back(previous, save);
                previous = save;
            }
        }
    }

    const WatchOptions& m_options;
    const WatchObservers& m_observers;
    const Effort& m_effort;
    Sweeper m_sweeper;
    Ledger m_ledger;
    std::string m_trouble;
    bool m_isHurried = false; ///< A single pass has waited long enough.
    bool m_isStopped = false;

    std::optional<Clock::time_point> m_firstSwept;
    Clock::time_point m_nextSweep;
    Clock::time_point m_nextSnapshot;
    std::optional<std::uint64_t> m_published;

    std::shared_ptr<Inbox> m_inbox = std::make_shared<Inbox>();
    JobRunner m_runner{[inbox = m_inbox](std::function<void()> callback) { inbox->post(std::move(callback)); }};
    std::array<Lane, 2> m_lanes;
    std::vector<std::pair<SharedSave, SharedSave>> m_unmeasured; ///< The newest pair is at the back.
    SaveId m_beingMeasured{};
    Job m_measuring;
};

} // namespace

void watchFolder(const std::string& folder, const WatchOptions& options, const WatchObservers& observers,
                 const Effort& effort)
{
    Watcher(folder, options, observers, effort).run();
}

} // namespace ckpt::watch
