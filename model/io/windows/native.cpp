#include "model/io/native.h"

#include "model/io/windows/handle.h"
#include "model/io/windows/permissions.h"
#include "model/io/windows/wide.h"

#include <winioctl.h>

#include <array>
#include <random>

namespace ckpt::native {
namespace {

/// Whatever its sharing mode, an open file cannot be renamed over, nor can its folder be renamed. While we hold an
/// opportunistic lock, Windows has such a call wait for us to close the file, and does not fail it.
class YieldingFile final : public Handle {
public:
    explicit YieldingFile(HANDLE file) : Handle(file)
    {
        // Not every file system grants one.
        m_lock.start([this](OVERLAPPED* state) {
            return ::DeviceIoControl(raw(), FSCTL_REQUEST_OPLOCK, &m_request, sizeof m_request, &m_answer,
                                     sizeof m_answer, nullptr, state);
        });
    }

private:
    REQUEST_OPLOCK_INPUT_BUFFER m_request = {REQUEST_OPLOCK_CURRENT_VERSION, sizeof m_request,
                                             OPLOCK_LEVEL_CACHE_READ | OPLOCK_LEVEL_CACHE_HANDLE,
                                             REQUEST_OPLOCK_INPUT_FLAG_REQUEST};
    REQUEST_OPLOCK_OUTPUT_BUFFER m_answer = {REQUEST_OPLOCK_CURRENT_VERSION, sizeof m_answer};
    Overlapped m_lock{*this};
};

SharedHandle createWithFlags(const std::string& path, Permissions permissions, DWORD flags)
{
    Security security(permissions);
    return Handle::adopt(::CreateFileW(toWidePath(path).c_str(), GENERIC_READ | GENERIC_WRITE, shareAll,
                                       security.attributes(), CREATE_NEW, flags, nullptr));
}

bool moveEntry(const std::string& from, const std::string& to, DWORD flags)
{
    return ::MoveFileExW(toWidePath(from).c_str(), toWidePath(to).c_str(), flags | MOVEFILE_WRITE_THROUGH);
}

} // namespace

std::string lastError()
{
    std::array<wchar_t, 512> text = {};
    const DWORD cause = ::GetLastError();
    ::FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                     nullptr, cause, 0, text.data(), text.size(), nullptr);
    std::string message = fromWide(text.data());
    message.erase(message.find_last_not_of(". \r\n") + 1);
    return message.empty() ? "Error " + std::to_string(cause) : message;
}

SharedHandle openForReading(const std::string& path)
{
    return Handle::adopt<YieldingFile>(::CreateFileW(toWidePath(path).c_str(), GENERIC_READ, shareAll, nullptr,
                                                     OPEN_EXISTING, FILE_FLAG_OVERLAPPED, nullptr));
}

std::size_t idleFileLimit()
{
    return 0; // See YieldingFile: a trainer would wait for as long as one stayed open.
}

std::optional<std::size_t> readAt(const Handle& file, std::uint64_t offset, std::span<std::byte> out)
{
    const auto count = Overlapped(file, offset).run([&](OVERLAPPED* state) {
        return ::ReadFile(file.raw(), out.data(), sizeForOneCall(out.size()), nullptr, state);
    });
    return !count && ::GetLastError() == ERROR_HANDLE_EOF ? 0 : count;
}

std::optional<std::uint64_t> firstHole(const Handle& file)
{
    FILE_ALLOCATED_RANGE_BUFFER whole = {};
    FILE_ALLOCATED_RANGE_BUFFER first = {};
    const auto ask = [&](OVERLAPPED* state) {
        return ::DeviceIoControl(file.raw(), FSCTL_QUERY_ALLOCATED_RANGES, &whole, sizeof whole, &first, sizeof first,
                                 nullptr, state);
    };
    if (!::GetFileSizeEx(file.raw(), &whole.Length) ||
        (!Overlapped(file).run(ask) && ::GetLastError() != ERROR_MORE_DATA))
        return std::nullopt;
    return first.FileOffset.QuadPart == 0 ? first.Length.QuadPart : 0;
}

bool createFolder(const std::string& path, Permissions permissions)
{
    return ::CreateDirectoryW(toWidePath(path).c_str(), Security(permissions).attributes());
}

SharedHandle createFile(const std::string& path, Permissions permissions)
{
    return createWithFlags(path, permissions, FILE_ATTRIBUTE_NORMAL);
}

bool createHiddenFolder(const std::string& path)
{
    // A private folder would pass its access list on to the draft, which keeps it when it is moved.
    if (!createFolder(path, inheritedPermissions))
        return false;
    ::SetFileAttributesW(toWidePath(path).c_str(), FILE_ATTRIBUTE_HIDDEN);
    return true;
}

SharedHandle createScratchFile(const std::string& folder)
{
    std::random_device random;
    const std::string name = "checkpoint-browser-" + std::to_string(std::uint64_t{random()} << 32 | random()) + ".tmp";
    return createWithFlags(joinPath(folder, name), Permissions::OwnerOnly,
                           FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OVERLAPPED);
}

std::optional<UnnamedFile> createUnnamedFile(const std::string& /*folder*/, Permissions /*permissions*/)
{
    ::SetLastError(ERROR_NOT_SUPPORTED);
    return std::nullopt;
}

bool nameFile(const std::string& /*unnamedPath*/, const std::string& /*path*/)
{
    ::SetLastError(ERROR_NOT_SUPPORTED);
    return false;
}

std::optional<std::size_t> writeAt(const Handle& file, std::uint64_t offset, ByteSpan bytes)
{
    return Overlapped(file, offset).run([&](OVERLAPPED* state) {
        return ::WriteFile(file.raw(), bytes.data(), sizeForOneCall(bytes.size()), nullptr, state);
    });
}

/// Only ReFS could.
bool cloneRange(const Handle& /*from*/, ByteRange /*range*/, const Handle& /*to*/, std::uint64_t /*offset*/)
{
    ::SetLastError(ERROR_NOT_SUPPORTED);
    return false;
}

void startWriteBack(const Handle& /*file*/, std::uint64_t /*offset*/) {} // The lazy writer starts within a second.

bool syncFile(const Handle& file)
{
    return ::FlushFileBuffers(file.raw());
}

void syncFolder(const std::string& /*folder*/) {} // Each rename is written through.

bool rename(const std::string& from, const std::string& to)
{
    return moveEntry(from, to, MOVEFILE_REPLACE_EXISTING);
}

bool renameWithoutReplacing(const std::string& from, const std::string& to)
{
    return moveEntry(from, to, 0);
}

bool exchange(const std::string& /*a*/, const std::string& /*b*/)
{
    ::SetLastError(ERROR_NOT_SUPPORTED);
    return false;
}

bool remove(const std::string& path)
{
    const std::wstring wide = toWidePath(path);
    return ::DeleteFileW(wide.c_str()) || ::RemoveDirectoryW(wide.c_str());
}

SharedHandle openLockFile(const std::string& path)
{
    return Handle::adopt(::CreateFileW(toWidePath(path).c_str(), GENERIC_READ | GENERIC_WRITE, shareAll, nullptr,
                                       OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
}

LockResult tryLock(const Handle& file)
{
    OVERLAPPED fromStart = {};
    if (::LockFileEx(file.raw(), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &fromStart))
        return LockResult::Locked;
    return ::GetLastError() == ERROR_LOCK_VIOLATION ? LockResult::Busy : LockResult::Unsupported;
}

std::string hostName()
{
    return fromWide(environmentVariable(L"COMPUTERNAME"));
}

} // namespace ckpt::native
