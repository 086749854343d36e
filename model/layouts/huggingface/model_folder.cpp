#include "model/layouts/huggingface/model_folder.h"

#include "model/core/text.h"
#include "model/layouts/assembly/survey.h"
#include "model/layouts/huggingface/config_check.h"
#include "model/layouts/open.h"

#include <algorithm>

namespace ckpt::layouts {
namespace {

constexpr std::string_view adapterConfigName = "adapter_config.json";

/// The names that one library looks for, in the order in which it takes them.
struct Loader {
    std::string_view config;
    std::string_view oneFile;
    std::vector<std::string_view> names;
};

std::span<const Loader> allLoaders()
{
    static const std::array<Loader, 3> loaders = {{
        {configName,
         "model.safetensors",
         {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"}},
        {configName,
         "diffusion_pytorch_model.safetensors",
         {"diffusion_pytorch_model.safetensors.index.json", "diffusion_pytorch_model.safetensors",
          "diffusion_pytorch_model.bin.index.json", "diffusion_pytorch_model.bin"}},
        {adapterConfigName, "adapter_model.safetensors", {"adapter_model.safetensors", "adapter_model.bin"}},
    }};
    return loaders;
}

/// The sets of weights in a folder. The first is the one that loads.
struct WeightSets {
    const Loader* loader = nullptr;
    std::vector<Save> sets{};
    std::string variant{}; ///< Where there are only sets such as model.fp16.safetensors.

    static std::optional<WeightSets> in(const Listing& listing);
};

/// "fp16", if `name` is `plain` with that before its extension.
std::string variantOf(std::string_view name, std::string_view plain)
{
    const std::size_t dot = plain.rfind('.');
    if (name.size() <= plain.size() + 1 || !name.starts_with(plain.substr(0, dot + 1)) ||
        !name.ends_with(plain.substr(dot)))
        return {};
    const std::string_view variant = name.substr(dot + 1, name.size() - plain.size() - 1);
    return variant.find_first_of(".-") == std::string_view::npos ? std::string(variant) : "";
}

std::vector<Save> setsNamed(std::span<const std::string> names, const Listing& listing, std::span<const Save> sharded)
{
    std::vector<Save> sets;
    for (const std::string& name : names) {
        if (const auto set = std::ranges::find(sharded, name, indexNameOf); set != sharded.end())
            sets.push_back(*set);
        else if (listing.hasFile(name))
            sets.push_back({.files = {name}, .standsAlone = true});
    }
    std::ranges::stable_partition(sets, [](const Save& set) { return !set.lacksIndex; });
    return sets;
}

std::optional<WeightSets> WeightSets::in(const Listing& listing)
{
    const std::vector<Save> sharded = findShardSets(listing);
    for (const Loader& loader : allLoaders()) {
        const std::vector<std::string> names(loader.names.begin(), loader.names.end());
        if (std::vector<Save> sets = setsNamed(names, listing, sharded); !sets.empty())
            return WeightSets{&loader, std::move(sets)};
    }
    for (const Loader& loader : listing.hasFile(configName) ? allLoaders() : std::span<const Loader>()) {
        for (const std::string_view plain : loader.names) {
            const auto variant = std::ranges::find_if(
                listing.files(), [&](const std::string& name) { return !variantOf(name, plain).empty(); });
            if (variant != listing.files().end())
                return WeightSets{&loader, setsNamed({&*variant, 1}, listing, sharded), variantOf(*variant, plain)};
        }
    }
    return std::nullopt;
}

/// Leaves it to the scan to say whether a set that does not load has other values than the one that does.
void compareShadowed(const Save& shadowed, const std::string& loadedName, const Place& place, Assembly& assembly)
{
    const std::string name = printable(place.nameOf(shadowed.files.front()));
    const auto isMissingFile = [&](const std::string& file) { return isMissing(assembly.pathOf(place, file)); };
    if (shadowed.files.size() > 1 && std::all_of(shadowed.files.begin() + 1, shadowed.files.end(), isMissingFile)) {
        assembly.report(place, {FindingCode::StaleIndex,
                                name + " lists shards that are not here. " + loadedName + " loads in its place.",
                                "Delete the index, which is left from an earlier save. Some loaders would follow it."});
        return;
    }
    assembly.report(place, {FindingCode::NotLoaded, name + " is not loaded, since " + loadedName + " comes first."});

    const auto differs = std::make_shared<const Finding>(
        Finding{FindingCode::ShadowedWeights, "The folder holds two sets of weights whose values differ. " +
                                                  loadedName + " is the one that loads, and " + name + " is not."});
    const Checkpoint& whole = assembly.draft();
    std::map<std::string, TensorId> loaded;
    for (const NodeId id : whole.subtree(place.parent)) {
        if (whole.node(id).kind == NodeKind::Tensor && whole.tensor(whole.tensorAt(id)).status == TensorStatus::Ok)
            loaded.emplace(whole.flatNameOf(id, place.parent), whole.tensorAt(id));
    }
    for (const std::string& file : shadowed.files) {
        const SharedCheckpoint other = openFile(assembly.pathOf(place, file), assembly.builder().stopToken());
        for (const TensorId id : other->tensorIds()) {
            const auto twin = loaded.find(other->flatNameOf(other->tensor(id).mainName));
            if (twin != loaded.end() && other->tensor(id).status == TensorStatus::Ok)
                assembly.compareLater(twin->second, {whole, twin->second}, {*other, id}, differs);
        }
    }
}

/// The config comes last, so that the weights open the tree.
void readConfig(const Loader& loader, const Place& place, Assembly& assembly)
{
    const std::string name(loader.config);
    const Json config = assembly.readJson(place, name);
    if (config.is_null())
        return;
    for (Finding& finding : loader.config == adapterConfigName
                                ? checkAdapterConfig(config, assembly.draft(), place.parent)
                                : checkModelConfig(config, assembly.draft(), place.parent)) {
        finding.message = printable(place.nameOf(name)) + " " + finding.message;
        assembly.report(place, std::move(finding));
    }
    addJson(assembly.builder(), place.parent, Segment::key(name), config, NodeRole::Metadata);
}

std::vector<Save> findModelFolder(const Listing& listing)
{
    std::optional<Save> save = findModel(listing);
    if (!save)
        return {};
    save->isPlainFile = save->files.size() == 1 && !save->lacksIndex && !save->files.front().ends_with(".json");
    // With no config, a file called model.safetensors is only one of the saves of a run, if there are others.
    const auto isOther = [&](const std::string& name) {
        return isNamedLikeCheckpoint(name) && std::ranges::count(save->files, name) == 0;
    };
    if (save->isPlainFile &&
        (std::ranges::any_of(listing.files(), isOther) ||
         std::ranges::any_of(listing.folders(), [](const std::string& name) { return stepInName(name).has_value(); })))
        return {};
    return {*save};
}

} // namespace

std::optional<Save> findModel(const Listing& listing)
{
    const std::optional<WeightSets> found = WeightSets::in(listing);
    if (!found)
        return std::nullopt;
    Save save = {.mayGrow = true, .lacksIndex = found->sets.front().lacksIndex};
    for (const Save& set : found->sets)
        save.files.insert(save.files.end(), set.files.begin(), set.files.end());
    if (listing.hasFile(found->loader->config))
        save.files.emplace_back(found->loader->config);
    return save;
}

bool readModel(const Place& place, Assembly& assembly)
{
    const Listing listing = assembly.list(place);
    const std::optional<WeightSets> found = WeightSets::in(listing);
    if (!found)
        return false;
    const Loader& loader = *found->loader;
    const Save& set = found->sets.front();
    const bool hasConfig = listing.hasFile(loader.config);
    if (place.folder.empty() && !assembly.composition().weightsFile.empty())
        assembly.composition().weightsFile = loader.oneFile;
    if (loader.config == adapterConfigName)
        assembly.setFormat("peft-adapter", "PEFT adapter");

    if (set.standsAlone) {
        assembly.setFormat("hf-model", "Hugging Face model");
        assembly.addFile(place, set.files.front());
    } else {
        readShardSet(set, place, assembly, hasConfig ? FindingCode::IncompleteSave : FindingCode::WillNotLoad);
    }
    const std::string loadedName = printable(place.nameOf(set.files.front()));
    for (const Save& shadowed : std::span(found->sets).subspan(1))
        compareShadowed(shadowed, loadedName, place, assembly);
    if (!found->variant.empty()) {
        assembly.report(place, {FindingCode::NotLoaded, "There are no default weights, so " + loadedName + " is shown.",
                                "It loads with variant=\"" + printable(found->variant) + "\"."});
    }
    if (hasConfig)
        readConfig(loader, place, assembly);
    else if (loader.config == adapterConfigName)
        assembly.report(place,
                        {FindingCode::WillNotLoad, place.nameOf(loader.config) + " is missing, and PEFT needs it.",
                         "Copy it from the folder that the adapter was saved to."});
    return true;
}

constexpr Layout modelLayout = {
    .find = findModelFolder,
    .read = [](const Save& /*save*/, const Place& place, Assembly& assembly) { readModel(place, assembly); },
    .needsFolder = [](std::string_view name) { return name == configName || name == adapterConfigName; }};

} // namespace ckpt::layouts
