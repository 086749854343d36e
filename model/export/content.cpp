#include "model/export/content.h"

#include "model/core/checkpoint_builder.h"
#include "model/core/text.h"

#include <algorithm>
#include <unordered_map>

namespace ckpt {
namespace {

bool isPlain(const Value& value)
{
    return value.kind != Value::Kind::Opaque && std::ranges::all_of(value.items, isPlain);
}

class ContentBuilder {
public:
    ContentBuilder(const Checkpoint& source, const ExportRequest& request, const Decisions& decisions)
        : m_source(source), m_request(request), m_decisions(decisions), m_builder(source.path())
    {
        m_builder.setFormat(source.format());
        const Node& top = source.node(request.subtree);
        if (top.kind == NodeKind::Group)
            m_builder.describeRoot(top.groupKind, top.typeName);
        m_copies[top.kind == NodeKind::Group ? request.subtree : top.parent] = rootNode;
    }

    SharedCheckpoint build(bool keepMetadata, ExportPreview& preview) &&
    {
        std::vector<std::string> bookkeeping;
        for (const NodeId id : selectedNodes(m_source, m_request)) {
            const Node& node = m_source.node(id);
            const auto parent = m_copies.find(node.parent);
            const bool isOnlyAKey = node.role == NodeRole::KeyUse && id != m_request.subtree &&
                                    node.kind == NodeKind::Tensor &&
                                    m_source.tensor(m_source.tensorAt(id)).mainName != id;
            if (parent == m_copies.end() || isOnlyAKey)
                continue;
            if (keepMetadata || node.role != NodeRole::Metadata || isAskedFor(node.role))
                copy(id, parent->second);
            else
                bookkeeping.push_back(m_source.pathOf(id));
        }
        if (!bookkeeping.empty())
            preview.notes.push_back("These entries belong to the source's format and not to the model, and are left "
                                    "out: " +
                                    listInWords(bookkeeping) + ".");
        if (!m_classes.empty())
            preview.notes.push_back("Objects become plain containers, without their classes: " +
                                    listInWords(std::vector(m_classes.begin(), m_classes.end())) + ".");
        if (!m_leftOut.empty())
            preview.notes.push_back(
                "Entries that are neither tensors nor plain values are left out: " + listInWords(m_leftOut) + ".");
        return std::move(m_builder).finish();
    }

private:
    /// What the user selected is content, whatever it was in the source.
    bool isAskedFor(NodeRole role) const { return m_source.node(m_request.subtree).role == role; }

    Segment nameOf(NodeId id) const
    {
        const auto renamed = m_decisions.edits.renames.find(id);
        Segment name = m_source.node(id).name;
        if (renamed != m_decisions.edits.renames.end())
            name.text = renamed->second;
        return name;
    }

    void copy(NodeId id, NodeId parent)
    {
        const Node& node = m_source.node(id);
        if (node.kind == NodeKind::Group) {
            copyGroup(id, parent);
        } else if (node.kind == NodeKind::Tensor) {
            copyTensor(id, parent);
        } else if (node.kind == NodeKind::Value && isPlain(m_source.valueAt(id))) {
            keepRole(id, m_builder.addValue(parent, nameOf(id), m_source.valueAt(id)));
        } else {
            m_leftOut.push_back(m_source.pathOf(id));
            leaveOut(id, parent);
        }
    }

    void keepRole(NodeId original, NodeId copy)
    {
        if (m_source.node(original).role == NodeRole::Metadata && !isAskedFor(NodeRole::Metadata))
            m_builder.setRole(copy, NodeRole::Metadata);
    }

    void copyGroup(NodeId id, NodeId parent)
    {
        const Node& node = m_source.node(id);
        if (node.groupKind == GroupKind::Object || node.groupKind == GroupKind::Module)
            m_classes.insert(node.typeName.substr(0, node.typeName.find('{')));
        m_copies[id] = m_builder.addGroup(parent, nameOf(id), node.groupKind, node.typeName);
        keepRole(id, m_copies[id]);
    }

    void copyTensor(NodeId id, NodeId parent)
    {
        const TensorId tensor = m_source.tensorAt(id);
        if (m_decisions.edits.drops.contains(tensor)) {
            leaveOut(id, parent);
            return;
        }
        const Placement target = m_request.devices.targetOf(m_source.placementOf(tensor));
        const Placement placement = target.isDevice() ? target : Placement::cpu();
        const auto filled = m_decisions.donorTensors.find(tensor);
        const TensorId copy = filled == m_decisions.donorTensors.end()
                                  ? m_builder.adoptTensor(m_source, tensor, placement)
                                  : m_builder.adoptTensor(*m_request.donor, filled->second, placement);
        keepRole(id, m_builder.addName(parent, nameOf(id), copy));
    }

    /// A dictionary loses the key. Anywhere else the slot stays, so that positions hold.
    void leaveOut(NodeId id, NodeId parent)
    {
        const GroupKind kind = m_builder.draft().node(parent).groupKind;
        if (kind != GroupKind::Dictionary && kind != GroupKind::Module)
            m_builder.addValue(parent, nameOf(id), Value::none());
    }

    const Checkpoint& m_source;
    const ExportRequest& m_request;
    const Decisions& m_decisions;
    CheckpointBuilder m_builder;
    std::unordered_map<NodeId, NodeId> m_copies;
    std::set<std::string> m_classes;
    std::vector<std::string> m_leftOut;
};

} // namespace

SharedCheckpoint buildContent(const Checkpoint& source, const ExportRequest& request, const Decisions& decisions,
                              bool keepMetadata, ExportPreview& preview)
{
    return ContentBuilder(source, request, decisions).build(keepMetadata, preview);
}

} // namespace ckpt
