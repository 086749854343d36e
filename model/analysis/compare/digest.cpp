#include "model/analysis/compare/digest.h"

#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace ckpt {
namespace {

/// Set if all that differs among the weights is one cast.
std::optional<Rounding> soleRounding(const Comparison& comparison)
{
    std::optional<Rounding> sole;
    for (const std::size_t place : comparison.weights) {
        const TensorPair& pair = comparison.tensors[place];
        if (pair.change == Change::Identical)
            continue;
        if (!pair.rounding || (sole && sole != pair.rounding))
            return std::nullopt;
        sole = pair.rounding;
    }
    return sole;
}

} // namespace

void PooledChange::add(const TensorPair& pair)
{
    ++counts[pair.change];
    rounded += pair.rounding ? 1 : 0;
    if (pair.difference || pair.common)
        difference.merge(pair.difference ? *pair.difference : *pair.common);
    if (!mostChanged || changeRank(pair) > changeRank(*mostChanged))
        mostChanged = &pair;
}

PooledChange changeOf(const Comparison& comparison, const LayerMap::Cell& cell)
{
    PooledChange pooled;
    for (const std::size_t member : cell.members)
        pooled.add(comparison.tensors[comparison.weights[member]]);
    return pooled;
}

std::vector<std::pair<Family, PooledChange>> changesByFamily(const Comparison& comparison)
{
    std::map<Family, PooledChange> changes;
    for (const std::size_t place : comparison.weights)
        changes[familyOf(comparison.tensors[place].name)].add(comparison.tensors[place]);
    return {changes.begin(), changes.end()};
}

std::vector<std::pair<std::string, double>> layersByChange(const Comparison& comparison)
{
    std::map<std::pair<std::size_t, std::size_t>, std::pair<const LayerMap::Cell*, Difference>> layers;
    for (const LayerMap::Cell& cell : comparison.layers.cells()) {
        auto& [first, difference] = layers[{cell.stack, cell.layer}];
        first = &cell;
        difference.merge(changeOf(comparison, cell).difference);
    }
    std::vector<std::pair<std::string, double>> ranking;
    for (const auto& [place, layer] : layers) {
        if (layer.second.changed > 0)
            ranking.emplace_back(comparison.layers.layerNameOf(*layer.first), layer.second.relativeL2());
    }
    std::ranges::stable_sort(ranking, std::greater(), &std::pair<std::string, double>::second);
    return ranking;
}

std::vector<const ValuePair*> changedSettings(const Comparison& comparison)
{
    std::vector<const ValuePair*> settings;
    for (const std::vector<ValuePair>* pairs : {&comparison.metadata, &comparison.values}) {
        for (const ValuePair& pair : *pairs) {
            if (pair.change == Change::Changed && !contains(pair.name, "rng_state") && !contains(pair.name, "last_log"))
                settings.push_back(&pair);
        }
    }
    return settings;
}

std::string summaryByKind(const Comparison& comparison)
{
    if (const std::optional<Rounding> rounding = soleRounding(comparison))
        return fmt::format("{} cast to {}: nothing was learned in between.", rounding->isOfA ? "B is A" : "A is B",
                           nameOf(rounding->dtype));

    std::vector<std::string> changed;
    std::vector<std::string> frozen;
    std::vector<std::string> unpaired;
    std::uint64_t rounded = 0;
    for (const auto& [family, change] : changesByFamily(comparison)) {
        const ChangeCounts& counts = change.counts;
        const std::uint64_t still = counts[Change::Identical] + change.rounded;
        const std::uint64_t moved = counts[Change::Changed] + counts[Change::Reshaped] - change.rounded;
        const std::string share =
            still > 0 ? fmt::format(" ({} of {})", groupDigits(moved), groupDigits(moved + still)) : "";
        rounded += change.rounded;
        if (moved > 0)
            changed.push_back(std::string(nameOf(family)) + share);
        if (still == counts.total())
            frozen.emplace_back(nameOf(family));
        else if (moved + still < counts.total())
            unpaired.emplace_back(nameOf(family));
    }
    if (changed.empty() || (changed.size() == 1 && frozen.empty() && rounded == 0))
        return {};
    std::string text =
        fmt::format(fmt::runtime(frozen.empty() || !unpaired.empty() ? "Changed: {}." : "Only {} changed."),
                    listInWords(changed, familyCount));
    if (!frozen.empty())
        text += " Frozen: " + listInWords(frozen, familyCount) + ".";
    if (!unpaired.empty())
        text += " Not all compared: " + listInWords(unpaired, familyCount) + ".";
    return rounded == 0 ? text : text + " That leaves aside mere rounding, in " + counted(rounded, "tensor") + ".";
}

} // namespace ckpt
