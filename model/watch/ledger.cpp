#include "model/watch/ledger.h"

#include <algorithm>

namespace ckpt::watch {
namespace {

using namespace std::chrono_literals;

/// Even a file that looks whole is left alone for this long: some writers close it and then add to it.
constexpr Clock::duration quiet = 400ms;

/// A file server's clock may be behind ours, so a file that claims to be old must still be seen to rest.
constexpr Clock::duration leastObserved = 1s;

constexpr std::size_t longestHistory = 2000;

bool isListed(const Save& save)
{
    return save.state == Save::State::Judged || save.candidate.kind == NameKind::Checkpoint;
}

bool isSameFileAndSize(const Sighting& a, const Sighting& b)
{
    return a.stamp && b.stamp && a.stamp->isSameFileAs(*b.stamp) && a.stamp->size == b.stamp->size;
}

} // namespace

void Ledger::update(std::vector<Candidate> candidates, Clock::time_point now,
                    std::chrono::system_clock::time_point date)
{
    m_lastSweep = now;
    std::map<std::string, Entry> old = std::exchange(m_entries, {});
    for (Candidate& candidate : candidates) {
        auto node = old.extract(candidate.name);
        if (node && node.mapped().save->candidate.files == candidate.files) {
            if (std::exchange(node.mapped().activity, candidate.activity) != candidate.activity)
                node.mapped().stillSince = now;
            m_entries.insert(std::move(node));
            continue;
        }
        if (node)
            retire(node.mapped());
        Entry entry = enter(std::move(candidate), node ? &node.mapped() : nullptr, date);
        m_entries.emplace(entry.save->candidate.name, entry);
    }
    for (const auto& [name, entry] : old)
        retire(entry);
    m_hasSwept = true;
}

Ledger::Entry Ledger::enter(Candidate candidate, const Entry* old, std::chrono::system_clock::time_point date)
{
    Entry entry = {.stillSince = m_lastSweep,
                   .activity = candidate.activity,
                   .mayBeRenamed = candidate.looseShards > 0 || mayBeTemporary(candidate.name),
                   .wasOverwrittenInPlace =
                       old && isSameFileAndSize(old->save->candidate.files[0], candidate.files[0])};
    if (!m_hasSwept) {
        const Clock::duration age = date.time_since_epoch() - std::chrono::nanoseconds(candidate.modifiedNanoseconds());
        entry.stillSince -= std::max(std::min(age, m_settle - leastObserved), Clock::duration::zero());
    }
    replace(entry, {.id = SaveId{m_nextId++},
                    .candidate = std::move(candidate),
                    .state = m_hasSwept || entry.mayBeRenamed ? Save::State::BeingWritten : Save::State::Waiting,
                    .isNew = m_hasSwept});
    return entry;
}

void Ledger::replace(Entry& entry, Save save)
{
    m_revision += isListed(save) ? 1 : 0;
    entry.save = std::make_shared<const Save>(std::move(save));
}

void Ledger::retire(const Entry& entry)
{
    m_revision += isListed(*entry.save) ? 1 : 0;
    if (entry.save->figures.empty())
        return;
    Save gone = *entry.save;
    gone.isGone = true;
    m_history.push_back(std::make_shared<const Save>(std::move(gone)));
    if (m_history.size() > longestHistory)
        m_history.pop_front();
}

std::vector<Ledger::Case> Ledger::due(bool hurry, Backlog order) const
{
    std::vector<Case> cases;
    for (const auto& [name, entry] : m_entries) {
        const Clock::duration still = m_lastSweep - entry.stillSince;
        const bool isSettled = still >= std::max(m_settle, quiet);
        const Clock::time_point nextLook = std::min(entry.nextLook, entry.stillSince + m_settle);
        const bool isReady = still >= quiet && m_lastSweep >= nextLook && (isSettled || !entry.mayBeRenamed);
        if (!entry.isDecided && (isReady || hurry))
            cases.push_back({entry.save, {isSettled, entry.wasOverwrittenInPlace}});
    }
    std::ranges::stable_sort(cases, {}, [order](const Case& each) {
        const std::int64_t modified = each.save->candidate.modifiedNanoseconds();
        return std::pair(each.save->isNew, each.save->isNew || order == Backlog::OldestFirst ? -modified : modified);
    });
    return cases;
}

bool Ledger::isOpen(const Case& pending) const
{
    const auto entry = m_entries.find(pending.save->candidate.name);
    return entry != m_entries.end() && entry->second.save->id == pending.save->id && !entry->second.isDecided;
}

SharedSave Ledger::close(const Case& pending, const Ruling& ruling, Clock::time_point nextLook)
{
    Entry& entry = m_entries.at(pending.save->candidate.name);
    Save save = *entry.save;
    entry.nextLook = nextLook;
    entry.isDecided = ruling.kind != Ruling::Kind::BeingWritten;
    if (ruling.kind == Ruling::Kind::Judged) {
        save.record(ruling.judgement);
        save.names = shared(save.names);
        replace(entry, std::move(save));
        return entry.save;
    }
    if (std::exchange(save.state, Save::State::BeingWritten) == Save::State::Waiting)
        replace(entry, std::move(save));
    return nullptr;
}

TensorNames Ledger::shared(TensorNames names)
{
    std::erase_if(m_nameLists, [](const auto& list) { return list.expired(); });
    for (const auto& list : m_nameLists) {
        if (TensorNames known = list.lock(); known && *known == *names)
            return known;
    }
    m_nameLists.emplace_back(names);
    return names;
}

void Ledger::reopen(const Save& save)
{
    const auto entry = m_entries.find(save.candidate.name);
    if (entry == m_entries.end() || entry->second.save->id != save.id)
        return;
    entry->second.isDecided = false;
    entry->second.nextLook = {};
    replace(entry->second, {.id = save.id, .candidate = save.candidate, .isNew = save.isNew});
}

void Ledger::setMovement(const Save& save, Movement movement)
{
    const auto entry = m_entries.find(save.candidate.name);
    if (entry == m_entries.end() || entry->second.save->id != save.id)
        return;
    Save moved = *entry->second.save;
    moved.movement = std::move(movement);
    replace(entry->second, std::move(moved));
}

std::size_t Ledger::undecided() const
{
    return std::ranges::count_if(m_entries, [](const auto& each) { return !each.second.isDecided; });
}

std::vector<SharedSave> Ledger::saves() const
{
    std::vector<SharedSave> all(m_history.begin(), m_history.end());
    for (const auto& [name, entry] : m_entries) {
        if (isListed(*entry.save))
            all.push_back(entry.save);
    }
    return all;
}

} // namespace ckpt::watch
