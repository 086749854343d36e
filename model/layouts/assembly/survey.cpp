#include "model/layouts/assembly/survey.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/extensions.h"
#include "model/layouts/assembly/layout.h"

#include <algorithm>
#include <deque>
#include <set>

namespace ckpt::layouts {
namespace {

/// A user may open their home, or a dataset. This bounds the search for saves below each subfolder.
constexpr std::size_t mostFoldersSearched = 40;

std::string inWords(std::vector<std::string> names)
{
    std::ranges::sort(names, naturalLess);
    return printable(listInWords(names));
}

/// The checkpoints in and below a folder, but for the entries that are `known`. A subfolder ends in a slash.
std::vector<std::string> checkpointsIn(const Listing& listing, const std::set<std::string>& known)
{
    std::vector<std::string> names;
    for (const std::string& name : listing.files()) {
        if (!known.contains(name) && isNamedLikeCheckpoint(name))
            names.push_back(name);
    }
    for (const std::string& name : listing.folders()) {
        if (!known.contains(name) && !name.starts_with('.') && holdsCheckpoint(listing.pathOf(name)))
            names.push_back(name + "/");
    }
    return names;
}

} // namespace

bool isNamedLikeCheckpoint(std::string_view fileName)
{
    const std::string extension = formatExtensionOf(fileName);
    const ExtensionKind kind = kindOfExtension(extension);
    const bool isOtherwiseCommon = kind == ExtensionKind::Shared || isAmong(extension, {".ot", ".tflite"});
    if (extension.empty() && fileName.starts_with("checkpoint_") && stepInName(fileName))
        return true; // Flax's own name for a save.
    return !fileName.starts_with('.') &&
           (isOtherwiseCommon ? mentions(fileName, {"model", "checkpoint", "ckpt", "weights", "epoch"})
                              : kind != ExtensionKind::Unknown);
}

bool holdsCheckpoint(const std::string& folder)
{
    std::deque<std::string> waiting = {folder};
    for (std::size_t searched = 0; searched < mostFoldersSearched && !waiting.empty(); ++searched) {
        const Listing listing = Listing::orEmpty(waiting.front());
        waiting.pop_front();
        if (std::ranges::any_of(listing.files(), isNamedLikeCheckpoint) || !orbaxLayout.find(listing).empty())
            return true;
        for (const std::string& name : listing.folders()) {
            if (!name.starts_with('.'))
                waiting.push_back(listing.pathOf(name));
        }
    }
    return false;
}

Finding describeFolder(const Listing& listing)
{
    std::set<std::string> claimed;
    std::vector<std::string> saves;
    for (const Save& save : savesIn(listing)) {
        claimed.insert(save.files.begin(), save.files.end());
        saves.push_back(save.files.front());
    }
    std::ranges::move(checkpointsIn(listing, claimed), std::back_inserter(saves));
    if (!saves.empty()) {
        return {FindingCode::FolderOfSaves, "This folder is not one checkpoint. It holds " +
                                                counted(saves.size(), "save") + ": " + inWords(saves) + "."};
    }

    std::vector<std::string> names = listing.files();
    for (const std::string& name : listing.folders())
        names.push_back(name + "/");
    if (names.empty())
        return {FindingCode::NoCheckpoint, "This folder is empty.", "If a run will save into it, watch it."};
    const bool describesModel = listing.hasFile("config.json") || listing.hasFile("adapter_config.json");
    return {FindingCode::NoCheckpoint,
            (describesModel ? "This folder has a configuration but no weights. It holds "
                            : "There is no checkpoint in this folder. It holds ") +
                inWords(names) + ".",
            describesModel ? "If it is a download or a copy, fetch the weights too, such as model.safetensors."
                           : "Open the folder or the file that the model was saved to."};
}

void noteWhatIsNotLoaded(const Listing& listing, const Save& save, CheckpointBuilder& builder)
{
    std::set<std::string> known(save.files.begin(), save.files.end());
    known.insert(save.folders.begin(), save.folders.end());
    if (const std::vector<std::string> others = checkpointsIn(listing, known); !others.empty()) {
        builder.report({FindingCode::NotLoaded,
                        "The folder also holds " + inWords(others) + ", which its loader does not take by default.",
                        "Nothing there was checked. Open it by its own name to check it."});
    }
}

} // namespace ckpt::layouts
