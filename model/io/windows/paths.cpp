#include "model/io/paths.h"

#include "model/io/error.h"
#include "model/io/native.h"
#include "model/io/windows/handle.h"
#include "model/io/windows/wide.h"

#include <cctype>

namespace ckpt {
namespace {

/// A handle with no access cannot conflict with the way in which another program opens the file.
SharedHandle openForAsking(const std::string& path)
{
    return Handle::adopt(::CreateFileW(toWidePath(path).c_str(), 0, shareAll, nullptr, OPEN_EXISTING,
                                       FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

std::uint64_t joinHalves(DWORD high, DWORD low)
{
    return std::uint64_t{high} << 32 | low;
}

std::int64_t nanosecondsSince1970(FILETIME time)
{
    constexpr std::uint64_t ticksUntil1970 = 116'444'736'000'000'000; // From 1601, at 100 ns each.
    return static_cast<std::int64_t>((joinHalves(time.dwHighDateTime, time.dwLowDateTime) - ticksUntil1970) * 100);
}

FolderEntry::Type typeOf(const WIN32_FIND_DATAW& entry)
{
    // OneDrive's files are reparse points too, but stand for no other name.
    if ((entry.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(entry.dwReserved0))
        return FolderEntry::Type::Link;
    return (entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FolderEntry::Type::Folder
                                                                    : FolderEntry::Type::File;
}

} // namespace

std::string_view native::separators()
{
    return "/\\";
}

std::size_t native::rootSizeOf(std::string_view path)
{
    const auto isSlash = [path](std::size_t at) { return path.find_first_of(separators(), at) == at; };
    const auto afterStep = [path](std::size_t at) {
        return std::min(path.find_first_of(separators(), at), path.size() - 1) + 1;
    };
    if (path.find(':') == 1 && std::isalpha(static_cast<unsigned char>(path[0])))
        return isSlash(2) ? 3 : 2;
    if (isSlash(0) && isSlash(1))
        return afterStep(afterStep(2));
    return isSlash(0) ? 1 : 0;
}

bool native::leadsElsewhere(std::string_view step)
{
    if (step.empty() || step == ".")
        return false;
    // Windows drops dots and spaces at the end of a name. A colon names a stream inside a file.
    if (step.find_first_not_of(". ") == std::string_view::npos || step.find(':') != std::string_view::npos)
        return true;
    return toWidePath(std::string(step)).starts_with(LR"(\\.\)"); // NUL, COM1 and their kind are in every folder.
}

std::string native::temporaryFolder()
{
    const std::wstring chosen = environmentVariable(L"TMPDIR");
    const auto usual = [](wchar_t* buffer, DWORD size) { return ::GetTempPathW(size, buffer); };
    return fromWidePath(chosen.empty() ? wideResultOf(usual) : chosen);
}

std::string absolutePath(const std::string& path)
{
    return fromWidePath(toWidePath(path));
}

std::string realPath(const std::string& path)
{
    const SharedHandle entry = openForAsking(path);
    if (!entry)
        return {};
    const std::wstring real = wideResultOf(
        [&](wchar_t* buffer, DWORD size) { return ::GetFinalPathNameByHandleW(entry->raw(), buffer, size, 0); });
    return fromWidePath(real);
}

std::string homeFolder()
{
    const std::wstring home = environmentVariable(L"USERPROFILE");
    return home.empty() ? "." : fromWidePath(home);
}

bool isLink(const std::string& path)
{
    const SharedHandle entry =
        Handle::adopt(::CreateFileW(toWidePath(path).c_str(), 0, shareAll, nullptr, OPEN_EXISTING,
                                    FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
    FILE_ATTRIBUTE_TAG_INFO info = {};
    return entry && ::GetFileInformationByHandleEx(entry->raw(), FileAttributeTagInfo, &info, sizeof info) &&
           (info.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(info.ReparseTag);
}

bool isMissing(const std::string& path)
{
    if (openForAsking(path))
        return false;
    switch (::GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME: // Such as HOST:/PATH.
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER:
    case ERROR_DIRECTORY: return true;
    default: return false;
    }
}

std::optional<FileStamp> stampOf(const std::string& path)
{
    // A folder's own record of a file lags for as long as a writer has it open, so the file itself is asked.
    const SharedHandle entry = openForAsking(path);
    return entry ? native::stampOf(*entry) : std::nullopt;
}

std::optional<FileStamp> native::stampOf(const Handle& file)
{
    if (const DWORD type = ::GetFileType(file.raw()); type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR)
        return FileStamp{.kind = type == FILE_TYPE_PIPE ? EntryKind::Pipe : EntryKind::Device};
    BY_HANDLE_FILE_INFORMATION info = {};
    if (!::GetFileInformationByHandle(file.raw(), &info))
        return std::nullopt;
    return FileStamp{.kind =
                         (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? EntryKind::Folder : EntryKind::File,
                     .device = info.dwVolumeSerialNumber,
                     .inode = joinHalves(info.nFileIndexHigh, info.nFileIndexLow),
                     .size = joinHalves(info.nFileSizeHigh, info.nFileSizeLow),
                     .modifiedNanoseconds = nanosecondsSince1970(info.ftLastWriteTime)};
}

std::vector<FolderEntry> entriesOf(const std::string& folder)
{
    WIN32_FIND_DATAW entry = {};
    auto* const search = ::FindFirstFileExW(toWidePath(joinPath(folder, "*")).c_str(), FindExInfoBasic, &entry,
                                            FindExSearchNameMatch, nullptr, FIND_FIRST_EX_LARGE_FETCH);
    if (search == INVALID_HANDLE_VALUE) {
        if (::GetLastError() == ERROR_FILE_NOT_FOUND)
            return {}; // An empty drive has no "." either.
        throwSystemError("Cannot list " + folder);
    }
    const std::unique_ptr<void, decltype(&::FindClose)> listing(search, &::FindClose);

    std::vector<FolderEntry> entries;
    do {
        if (std::string name = fromWide(entry.cFileName); name != "." && name != "..")
            entries.push_back({std::move(name), typeOf(entry)});
    } while (::FindNextFileW(search, &entry));
    if (::GetLastError() != ERROR_NO_MORE_FILES)
        throwSystemError("Cannot list " + folder);
    return entries;
}

} // namespace ckpt
