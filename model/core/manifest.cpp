#include "model/core/manifest.h"

#include <algorithm>
#include <cassert>

namespace ckpt {

std::vector<NodeId> Manifest::subtree(NodeId top) const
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

TensorId Manifest::tensorAt(NodeId id) const
{
    assert(node(id).kind == NodeKind::Tensor);
    return TensorId{node(id).payload};
}

const Value& Manifest::valueAt(NodeId id) const
{
    assert(node(id).kind == NodeKind::Value);
    return m_values[node(id).payload];
}

NodeId Manifest::targetOf(NodeId reference) const
{
    assert(node(reference).kind == NodeKind::Reference);
    return NodeId{node(reference).payload};
}

std::string Manifest::pathOf(NodeId id, NodeId top) const
{
    if (id == top || id == rootNode)
        return {};
    const Node& leaf = node(id);
    if (leaf.parent == top || leaf.parent == rootNode)
        return leaf.name.text;

    // A module's own name belongs to its container: {"model": net} gives "model/fc.weight", as its state dict would.
    const Node& parent = node(leaf.parent);
    const bool dotted = parent.groupKind == GroupKind::Module && node(parent.parent).groupKind == GroupKind::Module;
    return pathOf(leaf.parent, top).append(dotted ? "." : "/").append(leaf.name.text);
}

std::string Manifest::flatNameOf(NodeId id, NodeId top) const
{
    std::string name = pathOf(id, top);
    std::ranges::replace(name, '/', '.');
    return name;
}

} // namespace ckpt
