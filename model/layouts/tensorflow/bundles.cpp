#include "model/layouts/tensorflow/bundles.h"

#include "model/analysis/roles/roles.h"
#include "model/core/words.h"
#include "model/formats/registry.h"
#include "model/io/error.h"

#include <algorithm>

/// PREFIX.index, its files PREFIX.data-00000-of-00002, and the graph PREFIX.meta that the first API adds.
namespace ckpt::layouts {
namespace {

constexpr std::string_view indexEnding = ".index";

/// Empty for a file that is not named like a data file.
std::string indexOfData(std::string_view name)
{
    constexpr std::string_view pattern = ".data-00000-of-00000";
    if (name.size() < pattern.size())
        return {};
    const auto fits = [](char letter, char wanted) {
        return wanted == '0' ? isNumber({&letter, 1}) : letter == wanted;
    };
    const std::size_t end = name.size() - pattern.size();
    return std::ranges::equal(name.substr(end), pattern, fits) ? std::string(name.substr(0, end)).append(indexEnding)
                                                               : std::string();
}

/// Other programs have files called .index too.
bool isBundleIndex(const std::string& path)
try {
    const Format* format = formatOf(Input(std::make_shared<const File>(path), path));
    return format && std::ranges::count(format->extensions, indexEnding) > 0;
} catch (const Error&) {
    return false;
}

std::vector<Save> findBundles(const Listing& listing)
{
    std::vector<Save> saves = savesByOwner(listing, indexOfData);
    std::set<std::string> withData;
    for (const Save& save : saves)
        withData.insert(save.files.front());
    for (const std::string& name : listing.files()) {
        if (name.ends_with(indexEnding) && !withData.contains(name) && isBundleIndex(listing.pathOf(name)))
            saves.push_back({.files = {name}, .isWholeFolder = false});
    }
    for (Save& save : saves) {
        const std::string& index = save.files.front();
        if (std::string graph = index.substr(0, index.size() - indexEnding.size()) + ".meta"; listing.hasFile(graph))
            save.files.push_back(std::move(graph));
    }
    return saves;
}

void readBundle(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("tensorflow-checkpoint", "TensorFlow checkpoint", ".pt");
    addBundle(place, save.files.front(), assembly);
}

bool mayBeOfBundle(std::string_view name)
{
    return name.ends_with(indexEnding) || name.ends_with(".meta") || !indexOfData(name).empty();
}

/// The file is text, and its first line is `model_checkpoint_path: "PREFIX"`. That is often a path on the machine that
/// trained, so only its last step is used.
std::string latestPrefixIn(const std::string& path)
try {
    constexpr std::string_view opening = "model_checkpoint_path: \"";
    const std::string text = File(path).readText(4 * kibibyte);
    if (!text.starts_with(opening))
        return {};
    const std::string prefix = text.substr(opening.size(), text.find('"', opening.size()) - opening.size());
    const std::string name = prefix.substr(prefix.find_last_of("/\\") + 1);
    return staysInFolder(name) ? name : "";
} catch (const Error&) {
    return {};
}

} // namespace

std::string indexMeantBy(const std::string& path)
{
    const std::string latest = fileNameOf(path) == "checkpoint" ? latestPrefixIn(path) : "";
    const std::string prefix = latest.empty() ? path : joinPath(folderOf(path), latest);
    const std::string index = prefix + std::string(indexEnding);
    return isMissing(prefix) && (!latest.empty() || !isMissing(index)) ? index : prefix;
}

const Part& addBundle(const Place& place, const std::string& index, Assembly& assembly)
{
    const Part& part = assembly.addFile(place, index);
    const Roles roles(assembly.draft());
    for (const TensorId id : assembly.draft().tensorIds())
        assembly.composition().hasOptimizer |= roles.of(id) == Role::Optimizer;
    return part;
}

constexpr Layout bundleLayout = {findBundles, readBundle, mayBeOfBundle};

} // namespace ckpt::layouts
