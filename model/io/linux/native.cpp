#include "model/io/native.h"

#include "model/io/linux/handle.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <system_error>

namespace ckpt::native {
namespace {

mode_t fileMode(Permissions permissions)
{
    return S_IRUSR | S_IWUSR | static_cast<mode_t>(permissions);
}

/// Repeats a call that a signal has interrupted.
std::optional<std::size_t> retryOnInterrupt(const auto& call)
{
    ssize_t count = call();
    while (count < 0 && errno == EINTR)
        count = call();
    return count < 0 ? std::nullopt : std::optional<std::size_t>(count);
}

} // namespace

std::string lastError()
{
    return std::generic_category().message(errno);
}

SharedHandle openForReading(const std::string& path)
{
    return Handle::adopt(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

std::size_t idleFileLimit()
{
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return std::clamp<std::size_t>(limit.rlim_cur / 4, 1, 256); // The rest is for outputs, workers and the window.
}

std::optional<std::size_t> readAt(const Handle& file, std::uint64_t offset, std::span<std::byte> out)
{
    const auto count = retryOnInterrupt(
        [&] { return ::pread(file.descriptor(), out.data(), out.size(), static_cast<off_t>(offset)); });
    return !count && errno == ESTALE ? 0 : count;
}

std::optional<std::uint64_t> firstHole(const Handle& file)
{
    // Moving the position is harmless, since every read names its own.
    return retryOnInterrupt([&] { return ::lseek(file.descriptor(), 0, SEEK_HOLE); });
}

bool createFolder(const std::string& path, Permissions permissions)
{
    const mode_t mode = fileMode(permissions);
    return ::mkdir(path.c_str(), mode | (mode & 0444) >> 2) == 0; // Whoever may read may enter.
}

SharedHandle createFile(const std::string& path, Permissions permissions)
{
    return Handle::adopt(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, fileMode(permissions)));
}

bool createHiddenFolder(const std::string& path)
{
    return createFolder(path, Permissions::OwnerOnly);
}

SharedHandle createScratchFile(const std::string& folder)
{
    return Handle::adopt(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, fileMode(Permissions::OwnerOnly)));
}

std::optional<UnnamedFile> createUnnamedFile(const std::string& folder, Permissions permissions)
{
    const std::string descriptors = "/proc/self/fd/"; // The only way to reach the file again.
    if (!ckpt::stampOf(descriptors))
        return std::nullopt;
    const SharedHandle file =
        Handle::adopt(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, fileMode(permissions)));
    if (!file)
        return std::nullopt;
    return UnnamedFile{file, descriptors + std::to_string(file->descriptor())};
}

bool nameFile(const std::string& unnamedPath, const std::string& path)
{
    return ::linkat(AT_FDCWD, unnamedPath.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

std::optional<std::size_t> writeAt(const Handle& file, std::uint64_t offset, ByteSpan bytes)
{
    return retryOnInterrupt(
        [&] { return ::pwrite(file.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
}

bool cloneRange(const Handle& from, ByteRange range, const Handle& to, std::uint64_t offset)
{
    const file_clone_range request = {from.descriptor(), range.offset, range.size, offset};
    return ::ioctl(to.descriptor(), FICLONERANGE, &request) == 0;
}

void startWriteBack(const Handle& file, std::uint64_t offset)
{
    ::sync_file_range(file.descriptor(), static_cast<off_t>(offset), 0, SYNC_FILE_RANGE_WRITE);
}

bool syncFile(const Handle& file)
{
    return ::fsync(file.descriptor()) == 0;
}

void syncFolder(const std::string& folder)
{
    if (const SharedHandle handle = Handle::adopt(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)))
        syncFile(*handle);
}

bool rename(const std::string& from, const std::string& to)
{
    return ::rename(from.c_str(), to.c_str()) == 0;
}

bool renameWithoutReplacing(const std::string& from, const std::string& to)
{
    return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

bool exchange(const std::string& a, const std::string& b)
{
    return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

bool remove(const std::string& path)
{
    return std::remove(path.c_str()) == 0;
}

SharedHandle openLockFile(const std::string& path)
{
    // NFS locks only a file that is open for writing.
    return Handle::adopt(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

LockResult tryLock(const Handle& file)
{
    if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0)
        return LockResult::Locked;
    return errno == EWOULDBLOCK ? LockResult::Busy : LockResult::Unsupported;
}

bool isOwnFolder(const std::string& path)
{
    struct stat status = {};
    return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid();
}

std::string hostName()
{
    std::array<char, HOST_NAME_MAX + 1> host = {};
    ::gethostname(host.data(), host.size() - 1);
    return host.data();
}

std::optional<std::size_t> trySend(const Handle& connection, ByteSpan bytes)
{
    const auto count = retryOnInterrupt(
        [&] { return ::send(connection.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT); });
    return !count && errno == EAGAIN ? 0 : count;
}

std::optional<std::size_t> tryReceive(const Handle& connection, std::span<std::byte> out)
{
    const auto count =
        retryOnInterrupt([&] { return ::recv(connection.descriptor(), out.data(), out.size(), MSG_DONTWAIT); });
    if (count == 0U)
        return std::nullopt;
    return !count && errno == EAGAIN ? 0 : count;
}

bool waitUntilReady(const Handle& connection, Direction direction, std::optional<std::chrono::milliseconds> timeout)
{
    const short event = direction == Direction::Send ? POLLOUT : POLLIN;
    pollfd request = {.fd = connection.descriptor(), .events = event, .revents = 0};
    return ::poll(&request, 1, timeout ? static_cast<int>(timeout->count()) : -1) > 0;
}

} // namespace ckpt::native
