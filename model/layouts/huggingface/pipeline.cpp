#include "model/core/text.h"
#include "model/core/words.h"
#include "model/layouts/huggingface/model_folder.h"

#include <algorithm>

/// Diffusers: model_index.json maps each subfolder to a library and a class.
namespace ckpt::layouts {
namespace {

constexpr std::string_view pipelineIndexName = "model_index.json";

struct Component {
    std::string name;
    bool hasWeights;
};

std::vector<Component> componentsIn(const Json& index)
{
    std::vector<Component> components;
    for (const auto& member : index.items()) {
        const Json& origin = member.value();
        if (!index.is_object() || member.key().starts_with('_') || !origin.is_array() || origin.size() != 2 ||
            !origin[1].is_string())
            continue;
        const bool isWeightless =
            mentions(textIn(origin[1]) + " " + member.key(),
                     {"scheduler", "tokenizer", "processor", "extractor", "guider", "guidance", "onnx"});
        components.push_back({member.key(), !isWeightless});
    }
    return components;
}

std::vector<Save> findPipeline(const Listing& listing)
{
    if (!listing.hasFile(pipelineIndexName))
        return {};
    Save save = {.files = {std::string(pipelineIndexName)}};
    for (const Component& component : componentsIn(peekJson(listing.pathOf(pipelineIndexName)))) {
        if (listing.hasFolder(component.name))
            save.folders.push_back(component.name);
    }
    return {save};
}

void readComponent(const Component& component, const Place& place, Assembly& assembly)
{
    const Place own = place.inFolder(component.name);
    const auto reportLack = [&](const std::string& what) {
        assembly.report(place,
                        {FindingCode::IncompleteSave, place.nameOf(pipelineIndexName) + " lists " +
                                                          printable(component.name) + ", whose folder " + what + "."});
    };
    if (!assembly.list(place).hasFolder(component.name)) {
        reportLack("is missing");
        return;
    }
    const Listing listing = assembly.list(own);
    if (findModel(listing)) {
        readModel(own.under(assembly.group(place.parent, Segment::key(component.name))), assembly);
        if (!listing.hasFile(configName))
            reportLack("has no config.json");
    } else if (component.hasWeights || listing.files().empty()) {
        reportLack(component.hasWeights ? "has no weights" : "is empty");
    }
}

void readPipeline(const Save& /*save*/, const Place& place, Assembly& assembly)
{
    assembly.setFormat("diffusers", "Diffusers pipeline");
    assembly.composition().weightsFile.clear();
    const Json index = assembly.readJson(place, std::string(pipelineIndexName));
    for (const Component& component : componentsIn(index))
        readComponent(component, place, assembly);
    addJson(assembly.builder(), place.parent, Segment::key(std::string(pipelineIndexName)), index, NodeRole::Metadata);
}

} // namespace

constexpr Layout pipelineLayout = {findPipeline, readPipeline,
                                   [](std::string_view name) { return name == pipelineIndexName; }};

} // namespace ckpt::layouts
