#include "model/analysis/structure/layer_map.h"

#include "model/analysis/structure/family.h"
#include "model/analysis/structure/name_split.h"
#include "model/core/text.h"
#include "model/core/words.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

namespace ckpt {
namespace {

/// Distinct texts, numbered in the order in which they were first met until they are sorted.
class Labels {
public:
    void add(const std::string& text)
    {
        if (m_places.emplace(text, m_texts.size()).second)
            m_texts.push_back(text);
    }

    void sort(const auto& isBefore)
    {
        std::ranges::stable_sort(m_texts, isBefore);
        for (std::size_t place = 0; place < m_texts.size(); ++place)
            m_places[m_texts[place]] = place;
    }

    std::size_t placeOf(const std::string& text) const { return m_places.at(text); }
    const std::vector<std::string>& texts() const { return m_texts; }

private:
    std::vector<std::string> m_texts;
    std::unordered_map<std::string, std::size_t> m_places;
};

/// Roughly the order in which data passes through, which a file that sorts its keys has lost.
std::pair<Family, std::ptrdiff_t> placeInLayer(const std::string& kind)
{
    const Vocabulary order = {"q", "query", "k", "key", "v", "value", "o", "gate", "up", "down", "out", "output"};
    const std::vector<std::string> words = wordsOf(kind);
    const auto isMentioned = [&](std::string_view word) { return mentions(words, {word}); };
    return {familyOf(kind), std::ranges::find_if(order, isMentioned) - order.begin()};
}

/// The fewest last steps of each that tell it from the others and say something.
std::vector<std::string> shortened(std::vector<std::string> texts)
{
    std::map<std::string, std::size_t, std::less<>> uses;
    for (std::string& text : texts) {
        if (text.ends_with(".weight"))
            text.resize(text.rfind('.'));
        for (const std::string_view step : stepsOf(text))
            ++uses[text.substr(step.data() - text.data())];
    }
    for (std::string& text : texts) {
        const std::vector<std::string_view> steps = stepsOf(text);
        for (std::size_t first = steps.size(); first-- > 1;) {
            const std::string ending = text.substr(steps[first].data() - text.data());
            const bool isVague =
                isNumber(steps[first]) || steps[first].starts_with("lora") ||
                isAmong(steps[first], {"bias", "kernel", "scale", "dense", "proj", "vars", "LayerNorm"});
            if (!isVague && uses[ending] == 1) {
                text = ending;
                break;
            }
        }
    }
    return texts;
}

} // namespace

LayerMap::LayerMap(std::span<const std::string> names) : m_cellOfName(names.size()), m_experts(names.size())
{
    const std::vector<SplitName> splits = splitNames(names);
    Labels stacks;
    for (const SplitName& split : splits)
        stacks.add(split.stack);
    stacks.sort([](const std::string& a, const std::string& b) { return !a.empty() && b.empty(); });
    std::vector<Labels> layers(stacks.texts().size());
    std::vector<Labels> kinds(layers.size());
    for (const SplitName& split : splits) {
        layers[stacks.placeOf(split.stack)].add(split.layer);
        kinds[stacks.placeOf(split.stack)].add(split.kind);
    }

    for (const std::string& name : shortened(stacks.texts())) {
        const std::size_t stack = m_stacks.size();
        if (!name.empty()) {
            layers[stack].sort(naturalLess);
            kinds[stack].sort(
                [](const std::string& a, const std::string& b) { return placeInLayer(a) < placeInLayer(b); });
        }
        m_stacks.push_back({name, name.empty() ? shortened(layers[stack].texts()) : layers[stack].texts(),
                            shortened(kinds[stack].texts())});
    }

    std::map<std::array<std::size_t, 3>, std::vector<std::size_t>> members;
    for (std::size_t name = 0; name < splits.size(); ++name) {
        const std::size_t stack = stacks.placeOf(splits[name].stack);
        m_experts[name] = splits[name].expert;
        members[{stack, layers[stack].placeOf(splits[name].layer), kinds[stack].placeOf(splits[name].kind)}].push_back(
            name);
    }
    for (auto& [place, own] : members) {
        for (const std::size_t name : own)
            m_cellOfName[name] = m_cells.size();
        m_cells.push_back({place[0], place[1], place[2], std::move(own)});
    }
}

std::string LayerMap::layerNameOf(const Cell& cell) const
{
    const Stack& stack = m_stacks[cell.stack];
    if (!stack.repeats())
        return stack.layers[cell.layer];
    const bool isOnly = m_stacks.size() == 1 || !m_stacks[1].repeats();
    return (isOnly ? "layer" : stack.name) + " " + stack.layers[cell.layer];
}

std::string LayerMap::nameOf(const Cell& cell) const
{
    const Stack& stack = m_stacks[cell.stack];
    const std::string& kind = stack.kinds[cell.kind];
    if (kind.empty() || (!stack.repeats() && kind == "weight"))
        return layerNameOf(cell);
    return layerNameOf(cell) + (stack.repeats() ? " " : ".") + kind;
}

std::string LayerMap::shortNameOf(std::size_t name) const
{
    return nameOf(cellOf(name)) + (m_experts[name].empty() ? "" : " #" + m_experts[name]);
}

} // namespace ckpt
