#include "model/items/tree/sections.h"

#include <algorithm>

namespace ckpt {
namespace {

Section sectionOf(Role role)
{
    if (isWeight(role))
        return Section::Weights;
    return role == Role::Optimizer ? Section::Optimizer : Section::Other;
}

} // namespace

Sections::Sections(const Manifest& checkpoint, const Roles& roles) : m_sections(checkpoint.nodeIds().size())
{
    const std::vector<NodeId> order = checkpoint.subtree();
    const auto at = [this](NodeId id) -> Set& { return m_sections[indexOf(id)]; };
    for (std::size_t place = order.size(); place-- > 1;) {
        const NodeId id = order[place];
        const Node& node = checkpoint.node(id);
        if (node.kind == NodeKind::Tensor)
            at(id) = Set().set(indexOf(node.role == NodeRole::Metadata ? Section::Other : sectionOf(roles.of(id))));
        at(node.parent) |= at(id);
    }
    m_areNeeded = holds(Section::Optimizer, rootNode) || holds(Section::Other, rootNode);

    for (const NodeId id : std::span(order).subspan(1)) {
        const NodeId parent = checkpoint.node(id).parent;
        if (checkpoint.node(parent).kind == NodeKind::Tensor ||
            (at(id).none() && parent != rootNode && at(parent).count() == 1)) {
            at(id) = at(parent);
        } else if (at(id).none()) {
            const bool isInModel =
                parent != rootNode && holds(Section::Weights, parent) && !holds(Section::Optimizer, parent);
            const Section aside = roles.of(id) == Role::Optimizer ? Section::Optimizer : Section::Other;
            at(id).set(indexOf(isInModel ? Section::Weights : aside));
        }
    }
    for (std::size_t place = order.size(); place-- > 1;)
        at(checkpoint.node(order[place]).parent) |= at(order[place]);
}

} // namespace ckpt
