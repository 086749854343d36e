#include "model/formats/archive/graft.h"

#include "model/formats/contract/tree_copier.h"

namespace ckpt::archive {
namespace {

/// `adoptTensor` cannot serve: it keeps places only in a file of their own, and leaves out storages with no tensor.
class Graft {
public:
    Graft(const Checkpoint& member, std::uint64_t offset, CheckpointBuilder& builder)
        : m_member(member), m_offset(offset), m_builder(builder)
    {
    }

    void addTensors()
    {
        const std::size_t firstStorage = m_builder.draft().storageIds().size();
        for (const StorageId id : m_member.storageIds()) {
            Storage storage = m_member.storage(id);
            shift(storage.extent);
            m_builder.addStorage(std::move(storage));
        }
        for (const TensorId id : m_member.tensorIds()) {
            Tensor tensor = m_member.tensor(id);
            for (TensorView* view : tensor.viewsAndPieces())
                view->storage = static_cast<StorageId>(firstStorage + indexOf(view->storage));
            m_tensors.push_back(m_builder.addTensor(std::move(tensor)));
        }
        for (const Placement& device : m_member.devices())
            m_builder.recordDevice(device);
    }

    /// A node comes after its parent, and a reference after its target.
    void addNodes(NodeId group)
    {
        TreeCopier copier(m_member, m_builder);
        for (const NodeId id : m_member.nodeIds()) {
            const Node& node = m_member.node(id);
            if (id == rootNode)
                m_nodes.push_back(group);
            else if (node.kind == NodeKind::Reference)
                m_nodes.push_back(
                    m_builder.addReference(copyOf(node.parent), node.name, copyOf(m_member.targetOf(id))));
            else if (node.kind == NodeKind::Tensor)
                m_nodes.push_back(copier.copyNode(id, copyOf(node.parent), {.tensor = copyOf(m_member.tensorAt(id))}));
            else
                m_nodes.push_back(copier.copyNode(id, copyOf(node.parent), {}));
        }
    }

    void addFindings(const Reword& reword)
    {
        for (Finding finding : m_member.findings()) {
            finding.message = reword(finding);
            for (TensorId& id : finding.tensors)
                id = copyOf(id);
            if (finding.node)
                finding.node = copyOf(*finding.node);
            shift(finding.extent);
            m_builder.report(std::move(finding));
        }
    }

private:
    NodeId copyOf(NodeId id) const { return m_nodes.at(indexOf(id)); }
    TensorId copyOf(TensorId id) const { return m_tensors.at(indexOf(id)); }

    void shift(std::optional<Extent>& extent) const
    {
        if (extent && extent->range.end() > UINT64_MAX - m_offset)
            extent.reset();
        if (extent)
            extent->range.offset += m_offset;
    }

    const Checkpoint& m_member;
    std::uint64_t m_offset;
    CheckpointBuilder& m_builder;
    std::vector<TensorId> m_tensors;
    std::vector<NodeId> m_nodes;
};

} // namespace

void graft(const Checkpoint& member, std::uint64_t offset, NodeId group, const Reword& reword,
           CheckpointBuilder& builder)
{
    Graft graft(member, offset, builder);
    graft.addTensors();
    graft.addNodes(group);
    graft.addFindings(reword);
}

} // namespace ckpt::archive
