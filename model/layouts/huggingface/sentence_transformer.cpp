#include "model/core/text.h"
#include "model/layouts/huggingface/model_folder.h"

/// sentence-transformers: modules.json lists a model, usually in the folder itself, and layers in subfolders.
namespace ckpt::layouts {
namespace {

constexpr std::string_view modulesName = "modules.json";

std::vector<Save> findSentenceModel(const Listing& listing)
{
    if (!listing.hasFile(modulesName))
        return {};
    Save save = findModel(listing).value_or(Save());
    for (const Json& module : peekJson(listing.pathOf(modulesName))) {
        if (const std::string path = textIn(memberOf(module, "path")); listing.hasFolder(path))
            save.folders.push_back(path);
    }
    if (save.files.empty() && save.folders.empty())
        return {};
    save.files.emplace_back(modulesName);
    return {save};
}

void readSentenceModel(const Save& /*save*/, const Place& place, Assembly& assembly)
{
    assembly.setFormat("sentence-transformers", "Sentence Transformers model");
    const Listing listing = assembly.list(place);
    const bool hasOwnWeights = readModel(place, assembly);
    const Json modules = assembly.readJson(place, std::string(modulesName));
    for (const Json& module : modules) {
        const std::string path = textIn(memberOf(module, "path"));
        const std::string type = textIn(memberOf(module, "type"));
        const Place own = place.inFolder(path);
        const bool isHere = path.empty() || listing.hasFolder(path);
        bool hasWeights = path.empty() && hasOwnWeights;
        if (!path.empty() && isHere && findModel(assembly.list(own))) {
            hasWeights = readModel(own.under(assembly.group(place.parent, Segment::key(path))), assembly);
            assembly.composition().weightsFile.clear();
        }
        // Normalize has no files, and an empty folder survives neither Git nor a download.
        const bool needsWeights =
            type.ends_with(".Transformer") || type.ends_with(".Dense") || type.ends_with(".LayerNorm");
        if (needsWeights ? !hasWeights : !isHere && type.ends_with(".Pooling")) {
            assembly.report(place, {FindingCode::IncompleteSave,
                                    place.nameOf(modulesName) + " lists " + printable(path.empty() ? type : path) +
                                        (isHere ? ", which has no weights." : ", whose folder is missing.")});
        }
    }
    addJson(assembly.builder(), place.parent, Segment::key(std::string(modulesName)), modules, NodeRole::Metadata);
}

} // namespace

constexpr Layout sentenceLayout = {findSentenceModel, readSentenceModel,
                                   [](std::string_view name) { return name == modulesName; }};

} // namespace ckpt::layouts
