#include "model/watch/folder_poller.h"

#include "model/formats/registry.h"
#include "model/io/error.h"
#include "model/io/file.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

namespace ckpt::watch {
namespace {

/// Nothing where the index is still being written, or is not one.
std::vector<std::string> readShardNames(const std::string& path)
try {
    return shardNamesIn(File(path));
} catch (const Error&) {
    return {};
}

/// Moves the last poll's entry for `key` into this poll's, so an entry that no poll asks for is dropped.
template <typename Cache>
auto* lookUp(Cache& cache, const std::string& key)
{
    auto known = cache.now.find(key);
    if (known == cache.now.end())
        known = cache.now.insert(cache.before.extract(key)).position;
    return known == cache.now.end() ? nullptr : &known->second;
}

bool leadsToFolder(const std::string& folder, const FolderEntry& entry)
{
    if (entry.type != FolderEntry::Type::Link)
        return entry.type == FolderEntry::Type::Folder;
    return stampOf(joinPath(folder, entry.name)).value_or(FileStamp()).kind == EntryKind::Folder;
}

WatchedFile stamped(std::string path)
{
    const std::optional<FileStamp> stamp = stampOf(path);
    return {std::move(path), stamp};
}

} // namespace

bool isUnchanged(const Candidate& candidate)
{
    return std::ranges::all_of(candidate.files,
                               [](const WatchedFile& file) { return stampOf(file.path) == file.stamp; });
}

Listing FolderPoller::poll(const std::stop_token& stop)
{
    m_kinds.before = std::exchange(m_kinds.now, {});
    m_indexes.before = std::exchange(m_indexes.now, {});

    Listing listing;
    std::set<std::pair<std::uint64_t, std::uint64_t>> visited;
    std::deque<std::string> prefixes = {""};
    while (!prefixes.empty()) {
        throwIfCancelled(stop);
        const std::string prefix = std::move(prefixes.front());
        prefixes.pop_front();
        const std::string folder = prefix.empty() ? m_folder : joinPath(m_folder, prefix);
        const std::optional<FileStamp> stamp = stampOf(folder);
        if (stamp && !visited.emplace(stamp->device, stamp->inode).second)
            continue;

        std::vector<FolderEntry> entries;
        try {
            entries = entriesOf(folder);
        } catch (const Error& error) {
            if (prefix.empty())
                throw;
            if (stampOf(folder)) // Otherwise it was just deleted.
                listing.error = error.what();
        }

        // Linked folders come last, so that latest -> step_500 does not take the place of step_500.
        std::vector<std::string> files;
        for (FolderEntry& entry : entries) {
            const bool isLink = entry.type == FolderEntry::Type::Link;
            if (!leadsToFolder(folder, entry))
                files.push_back(std::move(entry.name));
            else if (!isSkippedFolder(entry.name))
                prefixes.insert(isLink ? prefixes.end() : prefixes.begin(), prefix + entry.name + "/");
        }
        addFiles(prefix, std::move(files), listing);
    }
    return listing;
}

NameKind FolderPoller::kindOf(const std::string& name)
{
    const NameKind* known = lookUp(m_kinds, name);
    return known ? *known : m_kinds.now[name] = kindOfName(name);
}

const std::vector<std::string>& FolderPoller::shardsOf(const WatchedFile& index)
{
    const Index* known = lookUp(m_indexes, index.path);
    if (!known || known->stamp != index.stamp)
        known = &(m_indexes.now[index.path] = {*index.stamp, readShardNames(index.path)});
    return known->shards;
}

void FolderPoller::addFiles(const std::string& prefix, std::vector<std::string> names, Listing& listing)
{
    std::string base = joinPath(m_folder, prefix + "x");
    base.pop_back();

    // Indexes first, so that each has claimed its shards before they come up.
    std::ranges::sort(names);
    std::ranges::stable_partition(names, isIndexName);
    std::set<std::string> claimed;
    std::map<std::string, std::size_t> sets; // By the name of the index, present or not.
    std::vector<std::string> temporary;
    for (const std::string& name : names) {
        const NameKind kind = kindOf(name);
        if (kind == NameKind::Temporary)
            temporary.push_back(base + name);
        if (kind < NameKind::Undecided || claimed.contains(name))
            continue;
        Candidate candidate = {prefix + name, {stamped(base + name)}, kind};
        if (!candidate.files.front().stamp || candidate.files.front().stamp->kind != EntryKind::File)
            continue;

        if (isIndexName(name)) {
            sets[name] = listing.candidates.size();
            for (const std::string& shard : shardsOf(candidate.files.front())) {
                claimed.insert(shard);
                candidate.files.push_back(stamped(base + shard));
            }
        } else if (const std::optional<ShardName> shard = parseShardName(name)) {
            const auto [set, isNew] = sets.try_emplace(shard->indexName, listing.candidates.size());
            if (!isNew) {
                listing.candidates[set->second].files.push_back(std::move(candidate.files.front()));
                continue;
            }
            candidate.looseShards = std::max(shard->count, 1U);
        }
        listing.candidates.push_back(std::move(candidate));
    }

    for (const auto& [index, place] : sets) {
        for (const std::string& path : temporary) {
            const FileStamp stamp = stampOf(path).value_or(FileStamp());
            listing.candidates[place].activity += stamp.size + stamp.modifiedNanoseconds;
        }
    }
}

} // namespace ckpt::watch
