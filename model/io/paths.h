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
std::string joinPath(std::string_view folder, std::string_view name);

enum class EntryKind { File, Folder, Pipe, Device, Socket };

/// Enough about a path to notice that it was rewritten or replaced.
struct FileStamp {
    EntryKind kind = EntryKind::File;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::int64_t modifiedNanoseconds = 0; ///< Since 1970.

    bool isSameFileAs(const FileStamp& other) const { return device == other.device && inode == other.inode; }
    bool operator==(const FileStamp&) const = default;
};

/// Follows symbolic links. Empty where there is nothing to look at.
std::optional<FileStamp> stampOf(const std::string& path);
FileStamp stampOf(int descriptor);

/// The names in a folder, in no particular order.
std::vector<std::string> listFolder(const std::string& folder);

} // namespace ckpt
