#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Paths are the system's own bytes in a std::string. They need not be valid UTF-8.
namespace ckpt {

std::string fileNameOf(std::string_view path);
std::string folderOf(std::string_view path);    ///< "." for a bare name.
std::string extensionOf(std::string_view path); ///< With its dot, in lower case; empty if there is none.

/// An absolute `name` is returned as it is.
std::string joinPath(std::string_view folder, std::string_view name);

/// From the root, without "." and "..". Links are left as they are.
std::string absolutePath(const std::string& path);

/// The user's own.
std::string homeFolder();

/// True only if nothing is there, and so not for a path that we may not look at.
bool isMissing(const std::string& path);

enum class EntryKind { File, Folder, Pipe, Device, Socket };

/// Enough about a path to notice that it was rewritten or replaced.
struct FileStamp {
    EntryKind kind = EntryKind::File;
    std::uint64_t device = 0; ///< The file system, and the file's number in it.
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::int64_t modifiedNanoseconds = 0; ///< Since 1970.

    bool isSameFileAs(const FileStamp& other) const { return device == other.device && inode == other.inode; }
    bool operator==(const FileStamp&) const = default;
};

/// Follows symbolic links. Empty where there is nothing to look at.
std::optional<FileStamp> stampOf(const std::string& path);

struct FolderEntry {
    enum class Type { File, Folder, Link, Other };

    std::string name;
    Type type;
};

/// In no particular order. Most file systems give the types with the names, so no entry is touched.
std::vector<FolderEntry> entriesOf(const std::string& folder);

/// Their names alone.
std::vector<std::string> listFolder(const std::string& folder);

} // namespace ckpt
