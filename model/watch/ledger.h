#pragma once

#include "model/watch/save.h"

#include <chrono>
#include <deque>

namespace ckpt::watch {

using Clock = std::chrono::steady_clock;

/// What is known of each candidate in a folder, and which are ready to be judged. It touches neither disk nor clock.
class Ledger {
public:
    /// A request to judge one save.
    struct Case {
        SharedSave save;
        Circumstances circumstances;
    };

    enum class Backlog : std::uint8_t { NewestFirst, OldestFirst };

    explicit Ledger(Clock::duration settle) : m_settle(settle) {}

    /// Takes in a sweep that ended at `now`. For the first, a file's age counts as time for which it was still.
    void update(std::vector<Candidate> candidates, Clock::time_point now, std::chrono::system_clock::time_point date);

    /// Those that are ready as of the last sweep, or with `hurry`, all that have no verdict. From the back come new
    /// saves in the order of their writing, and then those that were there at the start, in the order asked for.
    std::vector<Case> due(bool hurry, Backlog order = Backlog::NewestFirst) const;

    /// Whether a case still wants a ruling: its files have not changed, and no ruling has come since.
    bool isOpen(const Case& pending) const;

    /// For an open case, or to amend a verdict that was just given. Returns the save if it got its verdict.
    SharedSave close(const Case& pending, const Ruling& ruling, Clock::time_point nextLook);

    /// Takes back a verdict, since more is now known of the run.
    void reopen(const Save& save);

    void setMovement(const Save& save, Movement movement);

    std::size_t undecided() const;

    /// Every checkpoint that is there, and those that were.
    std::vector<SharedSave> saves() const;

    /// Grows whenever `saves` changes.
    std::uint64_t revision() const { return m_revision; }

private:
    struct Entry {
        SharedSave save{};
        Clock::time_point stillSince{};
        Clock::time_point nextLook{};
        std::uint64_t activity = 0;
        bool mayBeRenamed = false; ///< Or be joined by an index. Only settling shows that it was meant as it is.
        bool wasOverwrittenInPlace = false;
        bool isDecided = false;
    };

    Entry enter(Candidate candidate, const Entry* old, std::chrono::system_clock::time_point date);
    void replace(Entry& entry, Save save);
    void retire(const Entry& entry);
    TensorNames shared(TensorNames names);

    Clock::duration m_settle;
    Clock::time_point m_lastSweep;
    bool m_hasSwept = false;
    std::map<std::string, Entry> m_entries;
    std::deque<SharedSave> m_history;
    std::vector<std::weak_ptr<const std::vector<std::string>>> m_nameLists;
    std::uint64_t m_nextId = 0;
    std::uint64_t m_revision = 0;
};

} // namespace ckpt::watch
