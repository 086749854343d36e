#include "model/layouts/saves.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/layouts/assembly/layout.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace ckpt::layouts {
namespace {

/// A layout comes before those that it is made of.
constexpr auto table =
    std::to_array({&pipelineLayout, &trainerLayout, &sentenceLayout, &modelLayout, &latestLayout, &zeroLayout,
                   &dcpLayout, &dcpSafetensorsLayout, &perRankLayout, &orbaxLayout, &kerasLayout, &ggufLayout,
                   &savedModelLayout, &bundleLayout, &onnxLayout, &shardsLayout, &cacheLayout});

} // namespace

std::vector<Save> savesIn(const Listing& listing)
{
    std::vector<Save> saves;
    std::set<std::string> claimed;
    for (const Layout* layout : table) {
        for (Save& save : layout->find(listing)) {
            if (std::ranges::any_of(save.files, [&](const std::string& name) { return claimed.contains(name); }))
                continue;
            claimed.insert(save.files.begin(), save.files.end());
            save.layout = layout;
            save.isWholeFolder = save.isWholeFolder && saves.empty();
            saves.push_back(std::move(save));
        }
    }
    return saves;
}

bool isPointer(const Save& save)
{
    return save.layout->onlyPoints;
}

bool needsFolder(std::string_view fileName)
{
    return std::ranges::any_of(table,
                               [&](const Layout* each) { return each->needsFolder && each->needsFolder(fileName); });
}

bool mayDescribeSave(std::string_view fileName)
{
    return contains(fileName, ".index.") || needsFolder(fileName);
}

bool readSaveIn(const Place& place, Assembly& assembly)
{
    const std::vector<Save> saves = savesIn(assembly.list(place));
    if (saves.empty() || isPointer(saves.front()))
        return false;
    saves.front().layout->read(saves.front(), place, assembly);
    return true;
}

std::vector<Save> saveOfFiles(const Listing& listing, bool (*belongs)(std::string_view))
{
    Save save;
    std::ranges::copy_if(listing.files(), std::back_inserter(save.files), belongs);
    return save.files.empty() ? std::vector<Save>() : std::vector{std::move(save)};
}

std::vector<Save> savesByOwner(const Listing& listing, std::string (*ownerOf)(std::string_view))
{
    std::vector<Save> saves;
    std::map<std::string, std::size_t> places;
    for (const std::string& name : listing.files()) {
        const std::string owner = name.starts_with("._") ? "" : ownerOf(name); // A Mac adds such a twin to each file.
        if (owner.empty())
            continue;
        const auto [place, isNew] = places.try_emplace(owner, saves.size());
        if (isNew)
            saves.push_back({.files = {owner}, .isWholeFolder = false});
        saves[place->second].files.push_back(name);
    }
    return saves;
}

std::optional<std::uint64_t> stepInName(std::string_view name)
{
    const std::vector<std::string> words = wordsOf(name);
    std::optional<std::uint64_t> step;
    for (std::size_t i = 1; i < words.size(); ++i) {
        const std::string_view digits = words[i];
        std::uint64_t number = 0;
        if (isAmong(words[i - 1], {"checkpoint", "step", "steps", "iter", "iteration"}) &&
            std::from_chars(digits.begin(), digits.end(), number).ec == std::errc())
            step = number;
    }
    return step;
}

} // namespace ckpt::layouts
