#include "model/io/paths.h"

#include "model/io/native.h"

#include <algorithm>
#include <cctype>

namespace ckpt {
namespace {

std::string_view withoutTrailingSlash(std::string_view path)
{
    return path.substr(0, std::max(path.find_last_not_of(native::separators()) + 1, native::rootSizeOf(path)));
}

std::size_t startOfLastStep(std::string_view path)
{
    return std::max(path.find_last_of(native::separators()) + 1, native::rootSizeOf(path));
}

} // namespace

std::string fileNameOf(std::string_view path)
{
    path = withoutTrailingSlash(path);
    return std::string(path.substr(startOfLastStep(path)));
}

std::string folderOf(std::string_view path)
{
    path = withoutTrailingSlash(path);
    const std::string_view folder = withoutTrailingSlash(path.substr(0, startOfLastStep(path)));
    return folder.empty() ? "." : std::string(folder);
}

std::string extensionOf(std::string_view path)
{
    const std::string name = fileNameOf(path);
    const std::size_t dot = name.rfind('.');
    if (dot == 0 || dot == std::string::npos || name == "..")
        return {};
    std::string extension = name.substr(dot);
    std::ranges::transform(extension, extension.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return extension;
}

bool isAbsolute(std::string_view path)
{
    return native::rootSizeOf(path) > 0;
}

bool staysInFolder(std::string_view name)
{
    if (name.empty() || isAbsolute(name) || name.find('\0') != std::string_view::npos)
        return false;
    for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
        end = name.find_first_of(native::separators(), start);
        if (native::leadsElsewhere(name.substr(start, end - start)))
            return false;
    }
    return true;
}

std::string joinPath(std::string_view folder, std::string_view name)
{
    if (folder.empty() || folder == "." || isAbsolute(name))
        return std::string(name);
    const bool isBareDrive = folder.ends_with(':') && native::rootSizeOf(folder) == folder.size();
    const bool hasSlash = native::separators().find(folder.back()) != std::string_view::npos;
    return std::string(folder).append(hasSlash || isBareDrive ? "" : "/").append(name);
}

std::string pathInside(std::string_view folder, std::string_view name)
{
    return joinPath(folder, "").append(name);
}

std::vector<std::string> listFolder(const std::string& folder)
{
    std::vector<std::string> names;
    for (FolderEntry& entry : entriesOf(folder))
        names.push_back(std::move(entry.name));
    return names;
}

std::vector<FolderEntry> entriesBelow(const std::string& folder)
{
    std::vector<FolderEntry> entries = entriesOf(folder);
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (entries[i].type != FolderEntry::Type::Folder)
            continue;
        const std::string parent = entries[i].name;
        for (const auto& [name, type] : entriesOf(joinPath(folder, parent)))
            entries.push_back({joinPath(parent, name), type});
    }
    return entries;
}

} // namespace ckpt
