#include "model/io/paths.h"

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

} // namespace

std::string fileNameOf(std::string_view path)
{
    return withoutTrailingSlash(path).filename().string();
}

std::string folderOf(std::string_view path)
{
    const fs::path folder = withoutTrailingSlash(path).parent_path();
    return folder.empty() ? "." : folder.string();
}

std::string extensionOf(std::string_view path)
{
    std::string extension = withoutTrailingSlash(path).extension().string();
    std::ranges::transform(extension, extension.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return extension;
}

std::string joinPath(std::string_view folder, std::string_view name)
{
    return folder == "." ? std::string(name) : (fs::path(folder) / name).string();
}

std::string absolutePath(const std::string& path)
{
    std::error_code ignored;
    return fs::absolute(path, ignored).lexically_normal().string();
}

bool isMissing(const std::string& path)
{
    std::error_code ignored;
    return fs::status(path, ignored).type() == fs::file_type::not_found;
}

std::vector<std::string> listFolder(const std::string& folder)
{
    std::vector<std::string> names;
    for (FolderEntry& entry : entriesOf(folder))
        names.push_back(std::move(entry.name));
    return names;
}

} // namespace ckpt
