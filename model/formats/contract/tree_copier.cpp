#include "model/formats/contract/tree_copier.h"

namespace ckpt {

TreeCopier::TreeCopier(const Checkpoint& source, CheckpointBuilder& builder, Rule rule)
    : m_source(source), m_builder(builder), m_rule(std::move(rule))
{
}

void TreeCopier::copyTree(NodeId top, NodeId parent, std::optional<Segment> name)
{
    const bool isReference = m_source.node(top).kind == NodeKind::Reference;
    std::optional<Changes> changes = m_rule ? m_rule(top) : Changes();
    if (!changes || (isReference && !m_rule))
        return;
    if (name)
        changes->name = std::move(name);
    const bool isReplaced = changes->value.has_value();
    const NodeId copy = copyNode(top, parent, std::move(*changes));
    if (isReplaced)
        return;
    for (const NodeId child : m_source.children(isReference ? m_source.targetOf(top) : top))
        copyTree(child, copy);
}

NodeId TreeCopier::copyNode(NodeId id, NodeId parent, Changes changes)
{
    Segment name = std::move(changes.name).value_or(m_source.node(id).name);
    const NodeRole role = changes.role.value_or(m_source.node(id).role);
    if (m_source.node(id).kind == NodeKind::Reference && !changes.value)
        id = m_source.targetOf(id);

    const Node& node = m_source.node(id);
    NodeId copy{};
    if (changes.value) {
        copy = m_builder.addValue(parent, std::move(name), std::move(*changes.value));
    } else if (node.kind == NodeKind::Value) {
        copy = m_builder.addValue(parent, std::move(name), m_source.valueAt(id));
    } else if (node.kind == NodeKind::Tensor) {
        const TensorId tensor =
            changes.tensor ? *changes.tensor : m_builder.adoptTensor(m_source, m_source.tensorAt(id));
        copy = m_builder.addName(parent, std::move(name), tensor, role);
    } else {
        copy = m_builder.addGroup(parent, std::move(name), node.groupKind, node.typeName);
        if (node.isSpecialContainer)
            m_builder.markSpecialContainer(copy);
    }
    if (role != NodeRole::Content)
        m_builder.setRole(copy, role);
    m_copies.push_back({id, copy});
    return copy;
}

} // namespace ckpt
