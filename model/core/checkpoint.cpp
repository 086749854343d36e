#include "model/core/checkpoint.h"

#include <algorithm>

namespace ckpt {

bool Checkpoint::changedOnDisk() const
{
    return std::ranges::any_of(m_files, &File::changedOnDisk);
}

void Checkpoint::throwIfChanged() const
{
    for (const SharedFile& file : m_files)
        file->throwIfChanged();
}

std::span<const NodeId> Checkpoint::children(NodeId id) const
{
    return m_children[indexOf(id)];
}

std::vector<NodeId> Checkpoint::subtree(NodeId top) const
{
    std::vector<NodeId> order;
    std::vector<NodeId> waiting = {top};
    while (!waiting.empty()) {
        order.push_back(waiting.back());
        waiting.pop_back();
        const std::span<const NodeId> below = children(order.back());
        waiting.insert(waiting.end(), below.rbegin(), below.rend());
    }
    return order;
}

TensorId Checkpoint::tensorAt(NodeId id) const
{
    assert(node(id).kind == NodeKind::Tensor);
    return TensorId{node(id).payload};
}

const Value& Checkpoint::valueAt(NodeId id) const
{
    assert(node(id).kind == NodeKind::Value);
    return m_values[node(id).payload];
}

NodeId Checkpoint::targetOf(NodeId reference) const
{
    assert(node(reference).kind == NodeKind::Reference);
    return NodeId{node(reference).payload};
}

std::string Checkpoint::pathBelow(NodeId id, NodeId top) const
{
    if (id == top || id == rootNode)
        return {};
    const Node& leaf = node(id);
    if (leaf.parent == top || leaf.parent == rootNode)
        return leaf.name.text;

    // A module's own name belongs to its container: {"model": net} gives "model/fc.weight", as its state dict would.
    const Node& parent = node(leaf.parent);
    const bool dotted = parent.groupKind == GroupKind::Module && node(parent.parent).groupKind == GroupKind::Module;
    return pathBelow(leaf.parent, top).append(dotted ? "." : "/").append(leaf.name.text);
}

std::string Checkpoint::pathOf(NodeId id) const
{
    return pathBelow(id, rootNode);
}

std::string Checkpoint::flatNameOf(NodeId id, NodeId top) const
{
    std::string name = pathBelow(id, top);
    std::ranges::replace(name, '/', '.');
    return name;
}

} // namespace ckpt
