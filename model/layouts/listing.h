#pragma once

#include "model/io/paths.h"

#include <span>

namespace ckpt::layouts {

/// The names in one folder, sorted. A link counts as what it leads to, or as a file if it leads nowhere.
class Listing {
public:
    /// Throws if the folder cannot be listed.
    explicit Listing(const std::string& folder) : Listing(folder, entriesOf(folder)) {}
    Listing(std::string folder, std::span<const FolderEntry> entries);

    /// Empty for a folder that is not there, or that may not be listed.
    static Listing orEmpty(const std::string& folder);

    const std::string& folder() const { return m_folder; }
    const std::vector<std::string>& files() const { return m_files; }
    const std::vector<std::string>& folders() const { return m_folders; }
    bool hasFile(std::string_view name) const;
    bool hasFolder(std::string_view name) const;
    std::string pathOf(std::string_view name) const { return joinPath(m_folder, name); }

private:
    std::string m_folder;
    std::vector<std::string> m_files;
    std::vector<std::string> m_folders;
};

} // namespace ckpt::layouts
