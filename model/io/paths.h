#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// On Linux a path is the system's own bytes, which need not be valid UTF-8. On Windows it is UTF-8, and either slash
/// separates its steps. What we join has the forward one, so that the same functions serve for a path on a host.
///
/// MinGW's std::filesystem knows neither links nor long paths, and throws on invalid UTF-8. Use these instead.
namespace ckpt {

std::string fileNameOf(std::string_view path);
std::string folderOf(std::string_view path);    ///< "." for a bare name.
std::string extensionOf(std::string_view path); ///< With its dot, in lower case; empty if there is none.

/// Whether it starts at a root, or on Windows at a drive.
bool isAbsolute(std::string_view path);

/// Whether a name from a file leads to somewhere below the folder that it is relative to.
bool staysInFolder(std::string_view name);

/// An absolute `name` is returned as it is.
std::string joinPath(std::string_view folder, std::string_view name);

/// For a name from another machine, which must not pass for an absolute path here.
std::string pathInside(std::string_view folder, std::string_view name);

/// From the root, without "." and "..". Links are left as they are.
std::string absolutePath(const std::string& path);

/// From the root, with every link followed. Empty if it leads nowhere.
std::string realPath(const std::string& path);

/// The user's own.
std::string homeFolder();

/// On Windows a junction is one too.
bool isLink(const std::string& path);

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

/// All that lies at any depth below `folder`, each named by its path from there. Follows no link inside it.
std::vector<FolderEntry> entriesBelow(const std::string& folder);

} // namespace ckpt
