#include "model/core/target_name.h"

#include "model/io/paths.h"

namespace ckpt {

namespace {

/// A snapshot in the Hugging Face cache is named after a commit, and an export there would spoil the cache.
std::string stemBeside(const Manifest& source)
{
    const bool isLocal = source.host().empty();
    const std::string& given = source.composition()->folder;
    const std::string folder = isLocal ? absolutePath(given) : given.substr(0, given.find_last_not_of('/') + 1);
    constexpr std::string_view marker = "models--";
    const std::string repository = fileNameOf(folderOf(folderOf(folder)));
    if (fileNameOf(folderOf(folder)) == "snapshots" && repository.starts_with(marker))
        return joinPath(isLocal ? homeFolder() : source.host() + ":~", repository.substr(repository.rfind("--") + 2));
    return joinPath(folderOf(folder), fileNameOf(folder));
}

} // namespace

bool isUsuallyConverted(const Manifest& source)
{
    return source.isSplit() || !source.format().conversionExtension.empty();
}

std::string taggedTarget(const Manifest& source, const std::string& tag)
{
    if (const std::optional<Composition>& composition = source.composition()) {
        if (!composition->joinedExtension.empty() && !source.files().empty()) {
            const std::string part = fileNameOf(source.files().front().path); // NAME-00001-of-00003
            const std::string name = part.substr(0, part.rfind('-', part.rfind("-of-") - 1));
            return joinPath(folderOf(stemBeside(source)), name + "." + tag + composition->joinedExtension);
        }
        const std::string_view joined = composition->hasOptimizer ? ".pt" : ".safetensors";
        return stemBeside(source).append("." + tag).append(isUsuallyConverted(source) ? joined : "");
    }
    std::string path = source.path();
    const std::string_view compound = source.format().compoundExtension;
    const std::size_t extensionSize =
        !compound.empty() && path.ends_with(compound) ? compound.size() : extensionOf(path).size();
    if (isUsuallyConverted(source))
        return path.substr(0, path.size() - extensionSize)
            .append("." + tag)
            .append(source.format().conversionExtension);
    return path.insert(path.size() - extensionSize, "." + tag);
}

std::string suggestedTarget(const Manifest& source, const Placement& device)
{
    std::string tag = device.toString();
    std::erase(tag, ':');
    return taggedTarget(source, tag);
}

} // namespace ckpt
