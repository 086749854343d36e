#include "model/core/target_name.h"

#include "model/io/paths.h"

namespace ckpt {

std::string taggedTarget(const Manifest& source, const std::string& tag)
{
    if (source.files().size() > 1) {
        const std::string folder = absolutePath(folderOf(source.files().front().path));
        return joinPath(folderOf(folder), fileNameOf(folder) + "." + tag);
    }
    std::string path = source.path();
    const std::string_view compound = source.format().compoundExtension;
    const std::size_t extensionSize =
        !compound.empty() && path.ends_with(compound) ? compound.size() : extensionOf(path).size();
    return path.insert(path.size() - extensionSize, "." + tag);
}

std::string suggestedTarget(const Manifest& source, const Placement& device)
{
    std::string tag = device.toString();
    std::erase(tag, ':');
    return taggedTarget(source, tag);
}

} // namespace ckpt
