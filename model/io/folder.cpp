#include "model/io/folder.h"

#include "model/io/error.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace ckpt {
namespace {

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

bool hasHoles(const File& file)
{
    // Moving the position is harmless, since every read names its own.
    const off_t hole = ::lseek(file.descriptor()->number(), 0, SEEK_HOLE);
    return hole >= 0 && static_cast<std::uint64_t>(hole) < file.size();
}

} // namespace ckpt
