#include "model/io/draft_folder.h"

#include "model/io/error.h"
#include "model/io/paths.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <ctime>
#include <filesystem>
#include <random>

namespace ckpt {
namespace {

namespace fs = std::filesystem;

// A draft folder is called .TARGET.checkpoint-browser-HOST-RANDOM.partial.
constexpr std::string_view mark = ".checkpoint-browser-";
constexpr std::string_view suffix = ".partial";
constexpr std::size_t longestStem = 200; // The whole must fit a file name's 255 bytes.

constexpr std::string_view lockName = "lock";
constexpr std::string_view draftName = "draft";
constexpr std::string_view replacedName = "replaced";

std::string markOfThisHost()
{
    std::array<char, HOST_NAME_MAX + 1> host = {};
    ::gethostname(host.data(), host.size() - 1);
    const auto number = static_cast<std::uint32_t>(std::hash<std::string_view>()(host.data()));
    return std::string(mark) + std::to_string(number) + "-";
}

/// NFS locks only a file that is open for writing, so the folder itself will not do.
Descriptor openLock(const std::string& folder)
{
    return Descriptor(::open(joinPath(folder, lockName).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

enum class Claim { Won, Lost, NoLocksHere };

Claim claim(const std::string& folder, const Descriptor& lock)
{
    if (::flock(lock.number(), LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? Claim::Lost : Claim::NoLocksHere;
    const std::optional<FileStamp> named = stampOf(joinPath(folder, lockName)); // Its last holder may have deleted it.
    return named && named->isSameFileAs(stampOf(lock.number())) ? Claim::Won : Claim::Lost;
}

/// The lock goes last and nothing is deleted after it, because whoever makes the next one owns the folder.
void dismantle(const fs::path& folder, Descriptor lock)
{
    std::error_code ignored;
    if (fs::exists(folder / draftName, ignored) && fs::exists(folder / replacedName, ignored))
        return; // The target had stepped aside and nothing took its place, so this is the only copy.
    for (const std::string_view name : {draftName, replacedName, lockName})
        fs::remove_all(folder / name, ignored);
    lock = Descriptor(); // NFS keeps a deleted file in the folder for as long as it is open.
    ::rmdir(folder.c_str());
}

bool mayBeAbandoned(const fs::path& path)
{
    const std::string name = path.filename();
    struct stat status = {};
    if (!name.starts_with('.') || !name.ends_with(suffix) || name.find(mark) == std::string::npos ||
        ::lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != ::geteuid())
        return false;

    // Some cluster file systems keep locks to one machine. A free lock then says nothing about another's export.
    constexpr std::time_t day = 86'400;
    return name.find(markOfThisHost()) != std::string::npos || std::time(nullptr) - status.st_mtime > day;
}

bool liesIn(const std::string& path, const fs::path& folder)
{
    std::error_code ignored;
    const fs::path real = fs::canonical(path, ignored);
    return std::ranges::count(real, folder.filename()) > 0;
}

} // namespace

DraftFolder::DraftFolder(const std::string& target)
{
    const std::string stem = "." + fileNameOf(target).substr(0, longestStem) + markOfThisHost();

    // Until it is locked a new folder looks abandoned, and another export may take it away.
    for (int attempt = 0; attempt < 10; ++attempt) {
        m_path = joinPath(folderOf(target), stem + std::to_string(std::random_device()()) + std::string(suffix));
        if (::mkdir(m_path.c_str(), 0700) != 0)
            break;
        m_lock = openLock(m_path);
        if (m_lock && claim(m_path, m_lock) != Claim::Lost)
            return;
        const int cause = errno;
        ::rmdir(m_path.c_str());
        errno = cause;
    }
    throwSystemError("Cannot create " + target);
}

DraftFolder::~DraftFolder()
{
    dismantle(m_path, std::move(m_lock));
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
{
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure); entry != fs::directory_iterator(); entry.increment(failure)) {
        const fs::path& path = entry->path();
        if (!mayBeAbandoned(path) ||
            std::ranges::any_of(inputs, [&](const std::string& input) { return liesIn(input, path); }))
            continue;
        if (Descriptor lock = openLock(path); lock && claim(path, lock) == Claim::Won)
            dismantle(path, std::move(lock));
    }
}

} // namespace ckpt
