#pragma once

#include "model/io/file.h"

/// For looking at a folder that another program is writing.
namespace ckpt {

struct FolderEntry {
    enum class Type { File, Folder, Link, Other };

    std::string name;
    Type type;
};

/// In no particular order. Most file systems tell the types with the names, so no entry is touched.
std::vector<FolderEntry> entriesOf(const std::string& folder);

/// Whether a part of the file was set aside and never written. False where the file system does not say.
bool hasHoles(const File& file);

} // namespace ckpt
