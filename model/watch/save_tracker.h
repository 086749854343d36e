#pragma once

#include "model/watch/judge.h"
#include "model/watch/series_index.h"

#include <chrono>
#include <deque>
#include <map>

namespace ckpt::watch {

using Clock = std::chrono::steady_clock;

/// What is known of each candidate in a folder, and which are ready to be judged. It touches neither disk nor clock.
class SaveTracker {
public:
    /// A request to judge one save.
    struct Task {
        SharedSave save;
        WriteHistory history;
    };

    /// The order in which to judge the saves that were there at the start.
    enum class Backlog : std::uint8_t { NewestFirst, OldestFirst };

    explicit SaveTracker(Clock::duration settle) : m_settle(settle) {}

    /// Takes in a poll that ended at `now`. For the first, a file's age counts as time for which it was still.
    void update(std::vector<Candidate> candidates, Clock::time_point now, std::chrono::system_clock::time_point date);

    /// The saves that have been still for long enough, or with `evenIfChanging`, all that have no verdict. The next is
    /// at the back: new saves go in the order of their writing, and then the backlog.
    std::vector<Task> dueTasks(bool evenIfChanging, Backlog order = Backlog::NewestFirst) const;

    /// Whether a task's result is still wanted: its files have not changed, and it has got no verdict since.
    bool isPending(const Task& task) const;

    /// For a pending task, or to amend a verdict that was just given. Returns the save if it got its verdict.
    /// Otherwise the save is due again at `retryAt`.
    SharedSave record(const Task& task, const JudgeResult& result, Clock::time_point retryAt);

    /// Makes a save due again, for when an earlier one, judged later, shows that it has blown up.
    void withdrawVerdict(const Save& save);

    void setMovement(const Save& save, Movement movement);

    bool hasUndecided() const;
    HealthyNeighbours neighboursOf(const SharedSave& save) const { return m_index.neighboursOf(save); }
    Run snapshot() const;

    /// Grows whenever the snapshot changes.
    std::uint64_t revision() const { return m_revision; }

private:
    struct Entry {
        SharedSave save{};
        Clock::time_point stillSince{};
        Clock::time_point retryAt{};
        std::uint64_t activity = 0;
        bool mustSettle = false; ///< It may yet be renamed or get an index, so it is not judged before it settles.
        bool wasOverwrittenInPlace = false;
        bool isDecided = false;
        std::vector<FileInfo> filesJudged{};
    };

    Entry newEntry(Candidate candidate, const Entry* old, std::chrono::system_clock::time_point date);
    void replace(Entry& entry, Save save);
    void moveToHistory(const Entry& entry);

    Clock::duration m_settle;
    Clock::time_point m_lastPoll;
    bool m_hasPolled = false;
    std::map<std::string, Entry> m_entries;
    std::deque<SharedSave> m_history; ///< The saves that are gone.
    SeriesIndex m_index;
    std::uint64_t m_nextId = 0;
    std::uint64_t m_revision = 0;
};

} // namespace ckpt::watch
