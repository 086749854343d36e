#include "model/analysis/structure/name_split.h"

#include "model/core/words.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

namespace ckpt {
namespace {

using Steps = std::span<const std::string_view>;

/// A block within a layer gets layers of its own if it has this many kinds.
constexpr std::size_t fewestKindsOfBlock = 4;
constexpr int deepestBlock = 3;

/// fc1 and fc2 are two modules, and Dense_0 to Dense_2 are a stack.
constexpr std::size_t fewestNamedLayers = 3;

void append(std::string& text, std::string_view step)
{
    text.append(text.empty() || step.empty() ? "" : ".").append(step);
}

std::string dottedFrom(Steps steps)
{
    std::string text;
    for (const std::string_view step : steps)
        append(text, step);
    return text;
}

std::string_view numberAtEnd(std::string_view step)
{
    return step.substr(step.find_last_not_of("0123456789") + 1);
}

bool isExpertNumber(Steps steps, std::size_t place)
{
    return place > 0 && isNumber(steps[place]) && steps[place - 1].ends_with("experts");
}

/// A name, of which the first `taken` steps say which layer it is in.
struct Cut {
    std::vector<std::string_view> steps;
    std::size_t taken = 0;

    /// Where the next number ends that something follows, or 0.
    std::size_t nextNumber() const
    {
        for (std::size_t place = taken; place + 1 < steps.size(); ++place) {
            if (isNumber(steps[place]) && (taken == 0 || !isExpertNumber(steps, place)))
                return place + 1;
        }
        return 0;
    }

    /// The same for a step such as Dense_0, and failing that for a list of arrays.
    std::size_t nextNumberedStep() const
    {
        for (std::size_t place = 0; place + 1 < steps.size(); ++place) {
            if (!numberAtEnd(steps[place]).empty())
                return place + 1;
        }
        return steps.size() == 2 && isNumber(steps.back()) ? 2 : 0;
    }

    /// Where a chain within the layer's own chain has its number, as in layers.1.layers.2 or 1.2, or else 0.
    std::size_t nextLinkOfChain() const
    {
        const std::size_t place = nextNumber();
        return place == taken + 1 || (place == taken + 2 && taken > 1 && steps[taken] == steps[taken - 2]) ? place : 0;
    }

    SplitName splitAfter(std::size_t count) const
    {
        SplitName split;
        std::string_view lastWord;
        for (const std::string_view step : Steps(steps).first(count)) {
            std::string_view word = step.substr(0, step.size() - numberAtEnd(step).size());
            append(split.layer, numberAtEnd(step));
            word.remove_suffix(word.ends_with('_') && word.size() < step.size() ? 1 : 0);
            if (!word.empty() && std::exchange(lastWord, word) != word)
                append(split.stack, word);
        }
        for (std::size_t place = count; place < steps.size(); ++place)
            append(isExpertNumber(steps, place) ? split.expert : split.kind, steps[place]);
        if (split.stack.empty())
            split.stack = "layers";
        return split;
    }
};

/// What a stack would hold, if names were cut at a certain place.
struct Trial {
    std::set<std::string> layers;
    std::map<std::string, std::set<std::string_view>> numbersByKind;
    std::vector<std::pair<Cut*, std::size_t>> cuts;

    /// Unlike T5's layer.0 and layer.1, which are attention and feed-forward.
    bool isRepeatedBlock() const
    {
        const auto repeats = [](const auto& kind) { return kind.second.size() > 1; };
        return numbersByKind.size() >= fewestKindsOfBlock &&
               2 * std::ranges::count_if(numbersByKind, repeats) > std::ssize(numbersByKind);
    }
};

/// Cuts names further, where `placeOf` gives a place and `accepts` the stack that results.
void cutFurther(std::span<Cut> cuts, const auto& placeOf, const auto& accepts)
{
    std::map<std::string, Trial> trials;
    for (Cut& cut : cuts) {
        const std::size_t place = placeOf(cut);
        if (place == 0)
            continue;
        SplitName split = cut.splitAfter(place);
        Trial& trial = trials[split.stack];
        trial.layers.insert(std::move(split.layer));
        trial.numbersByKind[split.kind].insert(cut.steps[place - 1]);
        trial.cuts.emplace_back(&cut, place);
    }
    for (const auto& [stack, trial] : trials) {
        for (const auto& [cut, place] : accepts(trial) ? trial.cuts : decltype(trial.cuts)())
            cut->taken = place;
    }
}

/// Chains of chains whose links are unlike each other are one long chain.
void flattenChains(std::span<Cut> cuts)
{
    std::map<std::string, std::map<std::string, std::size_t>> usesOfKinds;
    std::map<std::string, std::vector<Cut*>> chains;
    for (Cut& cut : cuts) {
        if (cut.taken == 0)
            continue;
        const SplitName split = cut.splitAfter(cut.taken);
        ++usesOfKinds[split.stack][split.kind];
        if (cut.nextLinkOfChain() > 0)
            chains[split.stack].push_back(&cut);
    }
    for (const auto& [stack, members] : chains) {
        const auto& kinds = usesOfKinds[stack];
        if (2 * std::ranges::count_if(kinds, [](const auto& kind) { return kind.second > 1; }) > std::ssize(kinds))
            continue;
        for (Cut* cut : members) {
            while (const std::size_t place = cut->nextLinkOfChain())
                cut->taken = place;
        }
    }
}

} // namespace

std::vector<SplitName> splitNames(std::span<const std::string> names)
{
    std::vector<Cut> cuts;
    cuts.reserve(names.size());
    for (const std::string& name : names) {
        Cut& cut = cuts.emplace_back(Cut{stepsOf(name)});
        cut.taken = cut.nextNumber();
    }
    cutFurther(
        cuts, [](const Cut& cut) { return cut.taken == 0 ? cut.nextNumberedStep() : 0; },
        [](const Trial& trial) { return trial.layers.size() >= fewestNamedLayers; });
    flattenChains(cuts);
    for (int depth = 0; depth < deepestBlock; ++depth)
        cutFurther(
            cuts, [](const Cut& cut) { return cut.taken > 0 ? cut.nextNumber() : 0; },
            std::mem_fn(&Trial::isRepeatedBlock));

    std::vector<SplitName> splits;
    splits.reserve(cuts.size());
    for (const Cut& cut : cuts) {
        const std::size_t inModule = std::max<std::size_t>(cut.steps.size() - 1, 1);
        const Steps steps = cut.steps;
        splits.push_back(cut.taken > 0
                             ? cut.splitAfter(cut.taken)
                             : SplitName{"", dottedFrom(steps.first(inModule)), dottedFrom(steps.subspan(inModule))});
    }
    return splits;
}

} // namespace ckpt
