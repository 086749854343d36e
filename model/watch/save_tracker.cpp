#include "model/watch/save_tracker.h"

#include "model/watch/naming.h"

#include <algorithm>
#include <utility>

namespace ckpt::watch {
namespace {

using namespace std::chrono_literals;

/// Even a file that looks whole is left alone for this long: some writers record it and then add to it.
constexpr Clock::duration quiet = 400ms;

/// A file server's clock may be behind ours, so a file that claims to be old must be seen unchanged for this long.
constexpr Clock::duration leastObserved = 1s;

/// A save that is whole without its remaining files, such as weights before their optimizer, gets this long for them.
constexpr Clock::duration betweenFiles = 5s;

constexpr std::size_t longestHistory = 2000;

bool isListed(const Save& save)
{
    return save.state == Save::State::Judged || save.candidate.kind == NameKind::Checkpoint;
}

bool isSameFileAndSize(const WatchedFile& a, const WatchedFile& b)
{
    return a.stamp && b.stamp && a.stamp->isSameFileAs(*b.stamp) && a.stamp->size == b.stamp->size;
}

/// A save that was judged before all its files were there is still one save, and one point on the timeline.
bool hasOnlyGrown(const Candidate& before, const Candidate& now)
{
    return before.hasLayout && std::ranges::all_of(before.files, [&](const WatchedFile& file) {
               return !file.stamp || std::ranges::find(now.files, file) != now.files.end();
           });
}

/// A file can arrive between the poll and the judging, which then already covers it.
bool isCovered(const Candidate& now, const Candidate& before, std::span<const FileInfo> judged)
{
    return std::ranges::all_of(now.files, [&](const WatchedFile& file) {
        const auto read = std::ranges::find(judged, file.path, &FileInfo::path);
        return std::ranges::find(before.files, file) != before.files.end() ||
               (file.stamp && read != judged.end() && read->size == file.stamp->size);
    });
}

} // namespace

void SaveTracker::update(std::vector<Candidate> candidates, Clock::time_point now,
                         std::chrono::system_clock::time_point date)
{
    m_lastPoll = now;
    std::map<std::string, Entry> old = std::exchange(m_entries, {});
    for (Candidate& candidate : candidates) {
        auto node = old.extract(candidate.name);
        if (node && node.mapped().save->candidate.files == candidate.files) {
            if (std::exchange(node.mapped().activity, candidate.activity) != candidate.activity)
                node.mapped().stillSince = now;
            m_entries.insert(std::move(node));
            continue;
        }
        const bool hasGrown = node && hasOnlyGrown(node.mapped().save->candidate, candidate);
        if (hasGrown && node.mapped().save->isHealthy() &&
            isCovered(candidate, node.mapped().save->candidate, node.mapped().filesJudged)) {
            Save whole = *node.mapped().save;
            whole.candidate = std::move(candidate);
            replace(node.mapped(), std::move(whole));
            m_entries.insert(std::move(node));
            continue;
        }
        if (hasGrown)
            m_index.remove(node.mapped().save);
        else if (node)
            moveToHistory(node.mapped());
        Entry entry = newEntry(std::move(candidate), node ? &node.mapped() : nullptr, date);
        m_entries.emplace(entry.save->candidate.name, entry);
    }
    for (const auto& [name, entry] : old)
        moveToHistory(entry);
    m_hasPolled = true;
}

SaveTracker::Entry SaveTracker::newEntry(Candidate candidate, const Entry* old,
                                         std::chrono::system_clock::time_point date)
{
    Entry entry = {.stillSince = m_lastPoll,
                   .activity = candidate.activity,
                   .mustSettle = candidate.lacksIndex || mayBeTemporary(candidate.name),
                   .wasOverwrittenInPlace =
                       old && std::ranges::equal(old->save->candidate.files, candidate.files, isSameFileAndSize)};
    if (!m_hasPolled) {
        const Clock::duration age = date.time_since_epoch() - std::chrono::nanoseconds(candidate.modifiedNanoseconds());
        entry.stillSince -= std::max(std::min(age, m_settle - leastObserved), Clock::duration::zero());
    }
    replace(entry, {.id = SaveId{m_nextId++},
                    .candidate = std::move(candidate),
                    .state = m_hasPolled || entry.mustSettle ? Save::State::BeingWritten : Save::State::Waiting,
                    .isNew = m_hasPolled});
    return entry;
}

void SaveTracker::replace(Entry& entry, Save save)
{
    m_revision += isListed(save) ? 1 : 0;
    if (const SharedSave old = std::exchange(entry.save, m_index.add(std::move(save))))
        m_index.remove(old);
}

void SaveTracker::moveToHistory(const Entry& entry)
{
    m_revision += isListed(*entry.save) ? 1 : 0;
    if (entry.save->figures.empty())
        return;
    Save gone = *entry.save;
    gone.isGone = true;
    m_history.push_back(m_index.add(std::move(gone)));
    m_index.remove(entry.save);
    if (m_history.size() > longestHistory) {
        m_index.remove(m_history.front());
        m_history.pop_front();
    }
}

std::vector<SaveTracker::Task> SaveTracker::dueTasks(bool evenIfChanging, Backlog order) const
{
    std::vector<Task> tasks;
    for (const auto& [name, entry] : m_entries) {
        const Clock::duration still = m_lastPoll - entry.stillSince;
        const bool isSettled = still >= std::max(m_settle, quiet);
        const Clock::time_point retryAt = std::min(entry.retryAt, entry.stillSince + m_settle);
        const Clock::duration pause = entry.save->candidate.mayGrow ? std::clamp(m_settle, quiet, betweenFiles) : quiet;
        const bool isReady = still >= pause && m_lastPoll >= retryAt && (isSettled || !entry.mustSettle);
        if (!entry.isDecided && (isReady || evenIfChanging))
            tasks.push_back({entry.save, {isSettled, entry.wasOverwrittenInPlace}});
    }
    std::ranges::stable_sort(tasks, {}, [order](const Task& each) {
        const std::int64_t modified = each.save->candidate.modifiedNanoseconds();
        return std::pair(each.save->isNew, each.save->isNew || order == Backlog::OldestFirst ? -modified : modified);
    });
    return tasks;
}

bool SaveTracker::isPending(const Task& task) const
{
    const auto entry = m_entries.find(task.save->candidate.name);
    return entry != m_entries.end() && entry->second.save->id == task.save->id && !entry->second.isDecided;
}

SharedSave SaveTracker::record(const Task& task, const JudgeResult& result, Clock::time_point retryAt)
{
    Entry& entry = m_entries.at(task.save->candidate.name);
    Save save = *entry.save;
    entry.retryAt = retryAt;
    entry.isDecided = result.kind != JudgeResult::Kind::BeingWritten;
    if (result.kind == JudgeResult::Kind::Judged) {
        save.record(result.judgement);
        const std::span<const FileInfo> files = result.judgement.manifest->files();
        entry.filesJudged.assign(files.begin(), files.end());
        replace(entry, std::move(save));
        return entry.save;
    }
    if (std::exchange(save.state, Save::State::BeingWritten) == Save::State::Waiting)
        replace(entry, std::move(save));
    return nullptr;
}

void SaveTracker::withdrawVerdict(const Save& save)
{
    const auto entry = m_entries.find(save.candidate.name);
    if (entry == m_entries.end() || entry->second.save->id != save.id)
        return;
    entry->second.isDecided = false;
    entry->second.retryAt = {};
    replace(entry->second, {.id = save.id, .candidate = save.candidate, .isNew = save.isNew});
}

void SaveTracker::setMovement(const Save& save, Movement movement)
{
    const auto entry = m_entries.find(save.candidate.name);
    if (entry == m_entries.end() || entry->second.save->id != save.id)
        return;
    Save moved = *entry->second.save;
    moved.movement = std::move(movement);
    replace(entry->second, std::move(moved));
}

bool SaveTracker::hasUndecided() const
{
    return std::ranges::any_of(m_entries, [](const auto& each) { return !each.second.isDecided; });
}

Run SaveTracker::snapshot() const
{
    std::vector<SharedSave> present;
    for (const auto& [name, entry] : m_entries) {
        if (isListed(*entry.save))
            present.push_back(entry.save);
    }
    std::ranges::sort(present, byName);
    return {std::move(present), m_index.series()};
}

} // namespace ckpt::watch
