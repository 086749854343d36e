#include "model/formats/contract/graft.h"

namespace ckpt {

void graft(CheckpointBuilder& builder, NodeId parent, const Segment& name, const Checkpoint& other, NodeId id)
{
    const Node& node = other.node(id);
    NodeId copy{};
    switch (node.kind) {
    case NodeKind::Group: copy = builder.addGroup(parent, name, node.groupKind, node.typeName); break;
    case NodeKind::Value: copy = builder.addValue(parent, name, other.valueAt(id)); break;
    case NodeKind::Tensor:
        copy = builder.addName(parent, name, builder.adoptTensor(other, other.tensorAt(id)), node.role);
        break;
    case NodeKind::Reference: return;
    }
    builder.setRole(copy, node.role);
    for (const NodeId child : other.children(id))
        graft(builder, copy, other.node(child).name, other, child);
}

} // namespace ckpt
