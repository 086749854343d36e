#include "model/io/paths.h"

#include "model/io/error.h"
#include "model/io/linux/handle.h"
#include "model/io/native.h"

#include <dirent.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

namespace ckpt {
namespace {

EntryKind kindOf(mode_t mode)
{
    switch (mode & S_IFMT) {
    case S_IFREG: return EntryKind::File;
    case S_IFDIR: return EntryKind::Folder;
    case S_IFIFO: return EntryKind::Pipe;
    case S_IFSOCK: return EntryKind::Socket;
    default: return EntryKind::Device;
    }
}

FileStamp toStamp(const struct stat& status)
{
    return {.kind = kindOf(status.st_mode),
            .device = status.st_dev,
            .inode = status.st_ino,
            .size = static_cast<std::uint64_t>(status.st_size),
            .modifiedNanoseconds = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

FolderEntry::Type typeOf(const std::string& folder, const dirent& entry)
{
    unsigned type = entry.d_type;
    struct stat status = {};
    if (type == DT_UNKNOWN && ::lstat(joinPath(folder, entry.d_name).c_str(), &status) == 0)
        type = IFTODT(status.st_mode);
    switch (type) {
    case DT_REG: return FolderEntry::Type::File;
    case DT_DIR: return FolderEntry::Type::Folder;
    case DT_LNK: return FolderEntry::Type::Link;
    default: return FolderEntry::Type::Other;
    }
}

} // namespace

std::string_view native::separators()
{
    return "/";
}

std::size_t native::rootSizeOf(std::string_view path)
{
    return path.starts_with('/') ? 1 : 0;
}

bool native::leadsElsewhere(std::string_view step)
{
    return step == "..";
}

std::string native::temporaryFolder()
{
    std::error_code ignored;
    return std::filesystem::temp_directory_path(ignored);
}

std::string absolutePath(const std::string& path)
{
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).lexically_normal();
}

std::string realPath(const std::string& path)
{
    std::error_code ignored;
    return std::filesystem::canonical(path, ignored);
}

bool isLink(const std::string& path)
{
    std::error_code ignored;
    return std::filesystem::is_symlink(path, ignored);
}

bool isMissing(const std::string& path)
{
    std::error_code ignored;
    return std::filesystem::status(path, ignored).type() == std::filesystem::file_type::not_found;
}

std::string homeFolder()
{
    const char* home = std::getenv("HOME"); // NOLINT(concurrency-mt-unsafe): nothing here sets a variable.
    return home ? home : ".";
}

std::optional<FileStamp> stampOf(const std::string& path)
{
    struct stat status = {};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(toStamp(status)) : std::nullopt;
}

std::optional<FileStamp> native::stampOf(const Handle& file)
{
    struct stat status = {};
    return ::fstat(file.descriptor(), &status) == 0 ? std::optional(toStamp(status)) : std::nullopt;
}

std::vector<FolderEntry> entriesOf(const std::string& folder)
{
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> listing(::opendir(folder.c_str()));
    if (!listing)
        throwSystemError("Cannot list " + folder);

    std::vector<FolderEntry> entries;
    for (errno = 0; const dirent* entry = ::readdir(listing.get()); errno = 0) {
        if (const std::string_view name = entry->d_name; name != "." && name != "..")
            entries.push_back({std::string(name), typeOf(folder, *entry)});
    }
    if (errno != 0)
        throwSystemError("Cannot list " + folder);
    return entries;
}

} // namespace ckpt
