#include "model/io/draft_folder.h"

#include "model/io/error.h"
#include "model/io/native.h"

#include <algorithm>
#include <random>

namespace ckpt {
namespace {

// A draft folder is called .TARGET.checkpoint-browser-HOST-RANDOM.partial.
constexpr std::string_view mark = ".checkpoint-browser-";
constexpr std::string_view suffix = ".partial";
constexpr std::size_t longestStem = 200; // The whole must fit a file name's 255 bytes.

constexpr std::string_view lockName = "lock";
constexpr std::string_view draftName = "draft";
constexpr std::string_view replacedName = "replaced";

std::string markOfThisHost()
{
    const auto number = static_cast<std::uint32_t>(std::hash<std::string>()(native::hostName()));
    return std::string(mark) + std::to_string(number) + "-";
}

/// `Busy` also if the last holder deleted the lock file before we locked it.
native::LockResult lockIfStillNamed(const std::string& lockPath, const Handle& lock)
{
    const native::LockResult result = native::tryLock(lock);
    if (result != native::LockResult::Locked)
        return result;
    const std::optional<FileStamp> named = stampOf(lockPath);
    const std::optional<FileStamp> held = native::stampOf(lock);
    return named && held && named->isSameFileAs(*held) ? result : native::LockResult::Busy;
}

/// As far as it can. It follows no link.
void removeTree(const std::string& path)
try {
    if (native::remove(path) || isLink(path) || isMissing(path))
        return;
    for (const std::string& name : listFolder(path))
        removeTree(joinPath(path, name));
    native::remove(path);
} catch (const Error&) { // NOLINT(bugprone-empty-catch): a folder that we may not list stays.
}

/// Whoever creates the next lock file owns the folder, so that file is deleted last.
void removeDraftFolder(const std::string& folder, SharedHandle lock)
{
    if (stampOf(joinPath(folder, draftName)) && stampOf(joinPath(folder, replacedName)))
        return; // The target was moved here and nothing took its place, so this is the only copy.
    for (const std::string_view name : {draftName, replacedName, lockName})
        removeTree(joinPath(folder, name));
    lock.reset(); // NFS keeps a deleted file in the folder for as long as it is open.
    native::remove(folder);
}

bool mayBeAbandoned(const std::string& path)
{
    const std::string name = fileNameOf(path);
    if (!name.starts_with('.') || !name.ends_with(suffix) || name.find(mark) == std::string::npos ||
        !native::isOwnFolder(path))
        return false;

    // Some cluster file systems keep locks to one machine, where a free lock says nothing of another machine's export.
    // Such a draft is therefore left alone for a day.
    const auto dayAgo = std::chrono::system_clock::now().time_since_epoch() - std::chrono::days(1);
    const std::optional<FileStamp> stamp = stampOf(path);
    return name.find(markOfThisHost()) != std::string::npos ||
           (stamp && std::chrono::nanoseconds(stamp->modifiedNanoseconds) < dayAgo);
}

bool liesIn(const std::string& input, const std::string& folder)
{
    return (realPath(input) + "/").find("/" + fileNameOf(folder) + "/") != std::string::npos;
}

} // namespace

DraftFolder::DraftFolder(const std::string& target)
{
    const std::string stem = "." + fileNameOf(target).substr(0, longestStem) + markOfThisHost();

    // Until it is locked a new folder looks abandoned, and another export may take it away.
    std::string cause;
    for (int attempt = 0; attempt < 10; ++attempt) {
        m_path = joinPath(folderOf(target), stem + std::to_string(std::random_device()()) + std::string(suffix));
        if (!native::createHiddenFolder(m_path))
            throwSystemError("Cannot create " + target);
        const std::string lockPath = joinPath(m_path, lockName);
        m_lock = native::openLockFile(lockPath);
        if (m_lock && lockIfStillNamed(lockPath, *m_lock) != native::LockResult::Busy)
            return;
        cause = native::lastError();
        native::remove(m_path);
    }
    throw Error(ErrorKind::System, "Cannot create " + target + ": " + cause + ".");
}

DraftFolder::~DraftFolder()
{
    removeDraftFolder(m_path, std::move(m_lock));
}

std::string DraftFolder::draftPath() const
{
    return joinPath(m_path, draftName);
}

std::string DraftFolder::replacedPath() const
{
    return joinPath(m_path, replacedName);
}

void DraftFolder::removeAbandoned(const std::string& folder, std::span<const std::string> inputs)
try {
    for (const std::string& name : listFolder(folder)) {
        const std::string path = joinPath(folder, name);
        if (!mayBeAbandoned(path) ||
            std::ranges::any_of(inputs, [&](const std::string& input) { return liesIn(input, path); }))
            continue;
        const std::string lockPath = joinPath(path, lockName);
        if (SharedHandle lock = native::openLockFile(lockPath);
            lock && lockIfStillNamed(lockPath, *lock) == native::LockResult::Locked)
            removeDraftFolder(path, std::move(lock));
    }
} catch (const Error&) { // NOLINT(bugprone-empty-catch): a folder may take new files although it cannot be listed.
}

} // namespace ckpt
