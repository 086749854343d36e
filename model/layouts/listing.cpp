#include "model/layouts/listing.h"

#include "model/io/error.h"

#include <algorithm>

namespace ckpt::layouts {

Listing::Listing(std::string folder, std::span<const FolderEntry> entries) : m_folder(std::move(folder))
{
    for (const FolderEntry& entry : entries) {
        const bool isFolder = entry.type == FolderEntry::Type::Link
                                  ? stampOf(pathOf(entry.name)).value_or(FileStamp()).kind == EntryKind::Folder
                                  : entry.type == FolderEntry::Type::Folder;
        (isFolder ? m_folders : m_files).push_back(entry.name);
    }
    std::ranges::sort(m_files);
    std::ranges::sort(m_folders);
}

Listing Listing::orEmpty(const std::string& folder)
try {
    return Listing(folder);
} catch (const Error&) {
    return {folder, {}};
}

bool Listing::hasFile(std::string_view name) const
{
    return std::ranges::binary_search(m_files, name, std::less<>());
}

bool Listing::hasFolder(std::string_view name) const
{
    return std::ranges::binary_search(m_folders, name, std::less<>());
}

} // namespace ckpt::layouts
