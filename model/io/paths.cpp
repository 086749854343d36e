#include "model/io/paths.h"

#include "model/io/error.h"
#include "model/io/folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace ckpt {
namespace {

namespace fs = std::filesystem;

fs::path withoutTrailingSlash(std::string_view path)
{
    while (path.size() > 1 && path.ends_with('/'))
        path.remove_suffix(1);
    return path;
}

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

} // namespace

std::string fileNameOf(std::string_view path)
{
    return withoutTrailingSlash(path).filename();
}

std::string folderOf(std::string_view path)
{
    const fs::path folder = withoutTrailingSlash(path).parent_path();
    return folder.empty() ? "." : folder.string();
}

std::string extensionOf(std::string_view path)
{
    std::string extension = withoutTrailingSlash(path).extension();
    std::ranges::transform(extension, extension.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return extension;
}

std::string joinPath(std::string_view folder, std::string_view name)
{
    return folder == "." ? std::string(name) : (fs::path(folder) / name).string();
}

std::optional<FileStamp> stampOf(const std::string& path)
{
    struct stat status = {};
    if (::stat(path.c_str(), &status) != 0)
        return std::nullopt;
    return toStamp(status);
}

FileStamp stampOf(int descriptor)
{
    struct stat status = {};
    if (::fstat(descriptor, &status) != 0)
        throwSystemError("Cannot inspect an open file");
    return toStamp(status);
}

std::vector<std::string> listFolder(const std::string& folder)
{
    std::vector<std::string> names;
    for (FolderEntry& entry : entriesOf(folder))
        names.push_back(std::move(entry.name));
    return names;
}

} // namespace ckpt
