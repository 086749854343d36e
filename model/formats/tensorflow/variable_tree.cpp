#include "model/formats/tensorflow/variable_tree.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/contract/late_group.h"

#include <algorithm>

/// A key is OBJECT/.ATTRIBUTES/NAME. The object is a path, or for an optimizer's slot
/// VARIABLE/.OPTIMIZER_SLOT/OPTIMIZER/SLOT.
namespace ckpt::tensorflow {
namespace {

constexpr std::string_view attributesMark = "/.ATTRIBUTES/";
constexpr std::string_view slotMark = "/.OPTIMIZER_SLOT/";

/// Keras lists each variable again under these. A key takes the shortest path, which can make a layer's kernel
/// "variables/0", or even "optimizer/_trainable_variables/0".
bool isListOfVariables(std::string_view step)
{
    return isAmong(step, {"variables", "trainable_variables", "non_trainable_variables", "_variables", "_all_variables",
                          "_trainable_variables", "_non_trainable_variables", "keras_api"});
}

/// In a step, a dot is written "..", and a slash ".S".
std::vector<std::string> unescapedSteps(std::string_view path)
{
    std::vector<std::string> steps(1);
    for (std::size_t at = 0; at < path.size(); ++at) {
        const std::string_view pair = path.substr(at, 2);
        if (path[at] == '/')
            steps.emplace_back();
        else if (pair == ".." || pair == ".S")
            steps.back() += path[++at] == 'S' ? '/' : '.';
        else
            steps.back() += path[at];
        limits::nesting.enforce(steps.size());
    }
    std::erase(steps, "");
    return steps;
}

struct Trackable {
    std::vector<std::pair<std::uint64_t, std::string>> children{};
    std::string pathInKey{};
    std::string ownName{};
    std::optional<std::size_t> parent{}; ///< On the shortest path that avoids the lists.
    std::string_view name{};             ///< Within that.
};

void findParents(std::vector<Trackable>& objects)
{
    std::vector<std::size_t> queue(objects.empty() ? 0 : 1);
    for (std::size_t next = 0; next < queue.size(); ++next) {
        for (const auto& [child, name] : objects[queue[next]].children) {
            if (child == 0 || child >= objects.size() || objects[child].parent || isListOfVariables(name))
                continue;
            objects[child].parent = queue[next];
            objects[child].name = name;
            queue.push_back(child);
        }
    }
}

/// For each variable whose key leads through a list: its path through its layer, or else its own name in that list.
auto betterPathsOf(std::vector<Trackable> objects)
{
    findParents(objects);
    std::map<std::string_view, std::size_t> bearers;
    for (const Trackable& object : objects)
        ++bearers[object.ownName];
    std::map<std::string, std::vector<std::string>, std::less<>> paths;
    Budget text(limits::textBytes);
    for (const Trackable& object : objects) {
        std::vector<std::string> path = unescapedSteps(object.pathInKey);
        if (std::ranges::none_of(path, isListOfVariables) || contains(object.pathInKey, slotMark))
            continue;
        if (object.parent) {
            path.clear();
            for (const Trackable* step = &object; step->parent; step = &objects[*step->parent]) {
                text.spend(sizeof(std::string) + step->name.size());
                path.emplace_back(step->name);
            }
            std::ranges::reverse(path);
        } else if (isNumber(path.back()) && contains(object.ownName, "/") && bearers[object.ownName] == 1) {
            path.back() = object.ownName;
        }
        paths[object.pathInKey] = std::move(path);
    }
    return paths;
}

} // namespace

void VariableTree::readObjectGraph(const protobuf::Message& graph)
{
    enum : std::uint8_t { Child = 1, SavedAttribute = 2 };
    enum : std::uint8_t { ChildId = 1, LocalName = 2, FullName = 2, CheckpointKey = 3 };
    std::vector<Trackable> objects;
    Budget decoded(limits::objects);
    graph.forEach(1, [&](const protobuf::Field& node) {
        limits::nodes.enforce(objects.size() + 1);
        Trackable& object = objects.emplace_back();
        for (const protobuf::Field& field : node.asMessage()) {
            decoded.spend(1);
            if (field.number == Child) {
                object.children.emplace_back(field.asMessage().numberAt(ChildId), field.asMessage().textAt(LocalName));
            } else if (field.number == SavedAttribute) {
                const std::string key = field.asMessage().textAt(CheckpointKey);
                object.pathInKey = key.substr(0, key.find(attributesMark));
                object.ownName = m_ownNames[key] = field.asMessage().textAt(FullName);
            }
        }
    });

    m_betterPaths = betterPathsOf(std::move(objects));
}

VariableTree::Path VariableTree::pathOfObject(std::string_view escaped) const
{
    const auto better = m_betterPaths.find(escaped);
    return better == m_betterPaths.end() ? unescapedSteps(escaped) : better->second;
}

VariableTree::Placed VariableTree::placeOf(std::string_view key) const
{
    const std::size_t attributes = key.find(attributesMark);
    if (attributes == std::string_view::npos)
        return {{std::string(key)}};
    const std::string_view object = key.substr(0, attributes);
    const std::size_t slot = object.find(slotMark);
    Placed placed = {pathOfObject(object.substr(0, slot))};

    // The slots get a group, since an optimizer may have a setting and a slot of one name, as SGD has "momentum".
    if (Path owner = slot == std::string_view::npos ? Path() : unescapedSteps(object.substr(slot + slotMark.size()));
        !owner.empty()) {
        placed.slotsAt = owner.size() - 1;
        owner.insert(owner.end() - 1, "slots");
        placed.path.insert(placed.path.begin(), owner.begin(), owner.end());
    }
    if (const std::string_view name = key.substr(attributes + attributesMark.size());
        name != "VARIABLE_VALUE" || placed.path.empty())
        placed.path.emplace_back(name);
    return placed;
}

NodeId VariableTree::groupFor(const Placed& placed)
{
    NodeId group = rootNode;
    for (std::size_t step = 0; step + 1 < placed.path.size(); ++step) {
        const auto [known, isNew] = m_groups.try_emplace({group, placed.path[step]});
        if (isNew) {
            known->second = m_builder.addGroup(group, Segment::key(placed.path[step]), GroupKind::Dictionary,
                                               step == placed.slotsAt ? "OptimizerSlots" : "");
        }
        group = known->second;
    }
    return group;
}

void VariableTree::build()
{
    std::ranges::stable_sort(m_entries, naturalLess, &std::pair<std::string, Content>::first);
    std::vector<std::pair<NodeId, std::string>> ownNames;
    for (auto& [key, content] : m_entries) {
        const Placed placed = placeOf(key);
        const Segment name = Segment::key(placed.path.back());
        const NodeId id = std::holds_alternative<Value>(content)
                              ? m_builder.addValue(groupFor(placed), name, std::get<Value>(std::move(content)))
                              : m_builder.addName(groupFor(placed), name, std::get<TensorId>(content));
        if (const auto own = m_ownNames.find(key); own != m_ownNames.end() && !own->second.empty())
            ownNames.emplace_back(id, own->second);
    }
    LateGroup root(m_builder);
    LateGroup names(root, Segment::key(std::string(objectGraphKey)), NodeRole::Metadata);
    for (auto& [id, name] : ownNames)
        m_builder.addValue(names.id(), Segment::key(m_builder.draft().pathOf(id)), Value::ofText(std::move(name)));
}

} // namespace ckpt::tensorflow
