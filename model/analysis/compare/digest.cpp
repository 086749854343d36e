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
    for (const auto& [family, change] : changesByFamily(comparison)) {
        const ChangeCounts& counts = change.counts;
        const std::uint64_t moved = counts[Change::Changed] + counts[Change::Reshaped];
        const std::string share = counts[Change::Identical] > 0
                                      ? fmt::format(" ({} of {})", groupDigits(moved), groupDigits(counts.total()))
                                      : "";
        if (moved > 0)
            changed.push_back(std::string(nameOf(family)) + share);
        else if (counts[Change::Identical] > 0)
            frozen.emplace_back(nameOf(family));
    }
    if (changed.empty() || (changed.size() == 1 && frozen.empty()))
        return {};
    if (frozen.empty())
        return "Changed: " + listInWords(changed, familyCount) + ".";
    return fmt::format("Only {} changed. Frozen: {}.", listInWords(changed, familyCount),
                       listInWords(frozen, familyCount));
}

} // namespace ckpt
