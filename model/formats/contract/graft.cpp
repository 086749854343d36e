#include "model/formats/contract/graft.h"

namespace ckpt {

NodeId graftAlone(CheckpointBuilder& builder, NodeId parent, const Segment& name, const Checkpoint& other, NodeId id)
{
    const Node& node = other.node(id);
    NodeId copy{};
    switch (node.kind) {
    case NodeKind::Group: copy = builder.addGroup(parent, name, node.groupKind, node.typeName); break;
    case NodeKind::Value: copy = builder.addValue(parent, name, other.valueAt(id)); break;
    case NodeKind::Tensor:
        copy = builder.addName(parent, name, builder.adoptTensor(other, other.tensorAt(id)), node.role);
        break;
    case NodeKind::Reference: assert(false);
    }
    builder.setRole(copy, node.role);
    return copy;
}

void graft(CheckpointBuilder& builder, NodeId parent, const Segment& name, const Checkpoint& other, NodeId id)
{
    if (other.node(id).kind == NodeKind::Reference)
        return;
    const NodeId copy = graftAlone(builder, parent, name, other, id);
    for (const NodeId child : other.children(id))
        graft(builder, copy, other.node(child).name, other, child);
}

} // namespace ckpt
