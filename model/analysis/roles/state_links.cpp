#include "model/analysis/roles/state_links.h"

#include "model/analysis/roles/parameter_order.h"
#include "model/core/text.h"
#include "model/core/totals.h"
#include "model/core/words.h"

#include <algorithm>
#include <map>
#include <utility>

namespace ckpt {
namespace {

using Link = std::pair<NodeId, NodeId>; ///< From state to weight.

const Tensor& tensorNamed(const Manifest& checkpoint, NodeId name)
{
    return checkpoint.tensor(checkpoint.tensorAt(name));
}

NodeId topAbove(const Manifest& checkpoint, NodeId id)
{
    while (checkpoint.node(id).parent != rootNode)
        id = checkpoint.node(id).parent;
    return id;
}

/// The weights by their names, with and without the groups that they are in.
class WeightIndex {
public:
    WeightIndex(const Manifest& checkpoint, std::span<const NodeId> weights)
    {
        for (const NodeId id : weights) {
            for (const NodeId above :
                 {rootNode, topAbove(checkpoint, id), checkpoint.weightsNode(), checkpoint.node(id).parent}) {
                const auto [entry, isNew] = m_byName.emplace(checkpoint.flatNameOf(id, above), id);
                if (!isNew && entry->second != id)
                    entry->second = rootNode;
            }
        }
    }

    std::optional<NodeId> find(std::string_view name) const
    {
        const auto entry = m_byName.find(name);
        const bool isKnown = entry != m_byName.end() && entry->second != rootNode && !name.empty() && !isNumber(name);
        return isKnown ? std::optional(entry->second) : std::nullopt;
    }

    /// The weight whose name is the longest run of steps in `path`. Julia keys state by "[path]".
    std::optional<NodeId> findWithin(std::string path) const
    {
        std::erase_if(path, [](char letter) { return letter == '[' || letter == ']'; });
        const std::vector<std::string_view> steps = stepsOf(path);
        for (std::size_t length = std::min(steps.size(), mostSteps); length > 0; --length) {
            for (std::size_t first = 0; first + length <= std::min(steps.size(), mostSteps); ++first) {
                if (const std::optional<NodeId> weight = find({steps[first].begin(), steps[first + length - 1].end()}))
                    return weight;
            }
        }
        return std::nullopt;
    }

private:
    static constexpr std::size_t mostSteps = 24;

    std::map<std::string, NodeId, std::less<>> m_byName; ///< The root stands for several.
};

/// One parameter of PyTorch's optimizer, which has a number in place of a name.
struct Slot {
    NodeId state;
    Shape shape; ///< That of its largest tensor.
};

/// The first weight that each slot can be, both being in order. It is shorter than `slots` if they do not all fit.
std::vector<NodeId> earliestFit(const Manifest& checkpoint, std::span<const Slot> slots,
                                std::span<const NodeId> weights)
{
    std::vector<NodeId> earliest;
    for (const NodeId weight : weights) {
        if (earliest.size() < slots.size() && tensorNamed(checkpoint, weight).shape() == slots[earliest.size()].shape)
            earliest.push_back(weight);
    }
    return earliest;
}

/// Links each slot whose earliest fit is also its latest. They must all fit.
void linkInOrder(const Manifest& checkpoint, std::span<const Slot> slots, std::span<const NodeId> weights,
                 std::vector<Link>& links)
{
    const std::vector<NodeId> earliest = earliestFit(checkpoint, slots, weights);
    std::size_t slot = slots.size();
    for (std::size_t place = weights.size(); slot > 0 && place-- > 0;) {
        if (tensorNamed(checkpoint, weights[place]).shape() != slots[slot - 1].shape)
            continue;
        --slot;
        if (earliest[slot] == weights[place])
            links.emplace_back(slots[slot].state, weights[place]);
    }
}

/// The order of several models in a file says nothing of their order in an optimizer, so just one must fit.
void linkWithinOneModel(const Manifest& checkpoint, std::span<const Slot> slots, std::span<const NodeId> weights,
                        std::vector<Link>& links)
{
    std::map<NodeId, std::vector<NodeId>> models;
    for (const NodeId weight : weights) {
        const Node& node = checkpoint.node(weight);
        models[node.depth == 1 || contains(node.name.text, ".") ? node.parent : topAbove(checkpoint, weight)].push_back(
            weight);
    }
    const std::vector<NodeId>* fitting = nullptr;
    for (const auto& [model, own] : models) {
        if (earliestFit(checkpoint, slots, own).size() == slots.size() && std::exchange(fitting, &own))
            return;
    }
    if (fitting)
        linkInOrder(checkpoint, slots, *fitting, links);
}

void linkByShape(const Manifest& checkpoint, std::span<const Slot> slots, std::span<const NodeId> weights,
                 std::vector<Link>& links)
{
    std::map<Shape, std::vector<NodeId>> byShape;
    for (const NodeId weight : weights)
        byShape[tensorNamed(checkpoint, weight).shape()].push_back(weight);
    if (!std::ranges::all_of(slots, [&](const Slot& slot) { return byShape.contains(slot.shape); }))
        return; // It is the optimizer of a model that is not here.
    for (const Slot& slot : slots) {
        if (const std::vector<NodeId>& fitting = byShape[slot.shape]; fitting.size() == 1)
            links.emplace_back(slot.state, fitting.front());
    }
}

std::optional<Slot> slotAt(const Manifest& checkpoint, NodeId state)
{
    const Tensor* largest = nullptr;
    for (const TensorId id : tensorsAt(checkpoint, checkpoint.children(state))) {
        if (const Tensor& tensor = checkpoint.tensor(id); !largest || tensor.elementCount() > largest->elementCount())
            largest = &tensor;
    }
    // Adafactor keeps only the sums of a matrix's rows and columns.
    if (!largest || !largest->shapeIsKnown || checkpoint.childNamed(state, "exp_avg_sq_row"))
        return std::nullopt;
    return Slot{state, largest->shape()};
}

/// `groups` is the optimizer's param_groups.
void linkNumberedState(const Manifest& checkpoint, NodeId groups, const WeightIndex& index,
                       std::span<const NodeId> weights, std::vector<Link>& links)
{
    const std::optional<NodeId> state = checkpoint.childNamed(checkpoint.node(groups).parent, "state");
    std::map<std::string_view, NodeId> byNumber;
    for (const NodeId id : state ? checkpoint.children(*state) : std::span<const NodeId>())
        byNumber.emplace(checkpoint.node(id).name.text, id);
    const std::vector<NodeId> inOrder = parametersInOrder(checkpoint, weights, checkpoint.children(groups).size());
    for (const NodeId group : checkpoint.children(groups)) {
        const Value* numbers = checkpoint.valueBelow(group, {"params"});
        const Value* names = checkpoint.valueBelow(group, {"param_names"});
        std::vector<Slot> slots;
        for (std::size_t i = 0; numbers && i < numbers->items.size(); ++i) {
            const auto entry = byNumber.find(numbers->items[i].toString());
            if (entry == byNumber.end() || !isNumber(entry->first))
                continue;
            if (const std::optional<NodeId> named =
                    names && i < names->items.size() ? index.find(names->items[i].text) : std::nullopt)
                links.emplace_back(entry->second, *named);
            else if (std::optional<Slot> slot = slotAt(checkpoint, entry->second))
                slots.push_back(std::move(*slot));
        }
        linkWithinOneModel(checkpoint, slots, inOrder, links);
        linkByShape(checkpoint, slots, weights, links);
    }
}

/// Buffers have no state, and neither has an average of the model.
bool mayBeTrained(const Manifest& checkpoint, NodeId weight)
{
    return !isInteger(tensorNamed(checkpoint, weight).dtype()) &&
           !mentions(checkpoint.pathOf(weight), {"running", "moving", "ema", "teacher"});
}

} // namespace

StateLinks::StateLinks(const Manifest& checkpoint, const Roles& roles)
{
    std::vector<NodeId> states;
    std::vector<NodeId> optimizers;
    for (const NodeId id : checkpoint.nodeIds()) {
        const Node& node = checkpoint.node(id);
        if (roles.of(id) == Role::Optimizer && node.kind == NodeKind::Tensor &&
            !isWeight(roles.of(checkpoint.tensorAt(id))))
            states.push_back(id);
        else if (roles.of(id) == Role::Optimizer && node.name.text == "param_groups")
            optimizers.push_back(id);
    }
    if (states.empty())
        return;
    std::vector<NodeId> weights = weightsOf(checkpoint, roles);
    std::erase_if(weights, [&](NodeId id) { return !mayBeTrained(checkpoint, id); });
    const WeightIndex index(checkpoint, weights);

    std::vector<Link> links;
    std::uint64_t work = 0; // Each group goes through all the weights, which a file could make take hours.
    for (const NodeId groups : optimizers) {
        work += (checkpoint.children(groups).size() + 1) * weights.size();
        if (work < 5'000'000)
            linkNumberedState(checkpoint, groups, index, weights, links);
    }
    for (const auto& [group, weight] : links) {
        m_weights.emplace(group, weight);
        for (const NodeId id : checkpoint.children(group))
            link(checkpoint, id, weight);
    }
    for (const NodeId id : states) {
        const std::optional<NodeId> weight =
            m_weights.contains(id) ? std::nullopt : index.findWithin(checkpoint.flatNameOf(id));
        if (weight && tensorNamed(checkpoint, id).elementCount() <= tensorNamed(checkpoint, *weight).elementCount())
            link(checkpoint, id, *weight);
    }
}

void StateLinks::link(const Manifest& checkpoint, NodeId state, NodeId weight)
{
    if (checkpoint.node(state).kind != NodeKind::Tensor || !m_weights.emplace(state, weight).second)
        return;
    NodeId& largest = m_states.emplace(checkpoint.tensorAt(weight), state).first->second;
    if (tensorNamed(checkpoint, state).elementCount() > tensorNamed(checkpoint, largest).elementCount())
        largest = state;
}

std::optional<NodeId> StateLinks::weightOf(NodeId state) const
{
    const auto entry = m_weights.find(state);
    return entry == m_weights.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<NodeId> StateLinks::stateOf(TensorId weight) const
{
    const auto entry = m_states.find(weight);
    return entry == m_states.end() ? std::nullopt : std::optional(entry->second);
}

} // namespace ckpt
