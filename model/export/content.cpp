#include "model/export/content.h"

#include "model/core/checkpoint_builder.h"
#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/io/error.h"

#include <algorithm>
#include <unordered_map>

namespace ckpt {
namespace {

bool isPlain(const Value& value)
{
    return value.kind != Value::Kind::Opaque && std::ranges::all_of(value.items, isPlain);
}

/// One that does more than Python's own, as a defaultdict or a deque does.
bool isSpecialContainer(const Node& group)
{
    return group.groupKind != GroupKind::Module && group.typeName.find('.') != std::string::npos &&
           group.typeName != "collections.OrderedDict" && group.typeName != "collections.Counter";
}

/// What the new file has a place for, beyond tensors and plain values.
struct Capacity {
    bool metadata = false;
    bool attributes = false; ///< Those below a tensor or a value.
    bool opaqueValues = false;
};

class ContentBuilder {
public:
    ContentBuilder(const Checkpoint& source, const Format& sourceFormat, const ExportRequest& request,
                   const Decisions& decisions, Capacity capacity)
        : m_source(source),
          m_sourceFormat(sourceFormat),
          m_request(request),
          m_decisions(decisions),
          m_capacity(capacity),
          m_builder(source.path())
    {
        m_builder.setFormat(source.format());
        const Node& top = source.node(request.subtree);
        if (top.kind == NodeKind::Group) {
            admit(request.subtree);
            m_builder.describeRoot(top.groupKind, top.typeName);
        }
        m_origins.push_back(top.kind == NodeKind::Group ? request.subtree : top.parent);
        m_copies[m_origins.back()] = rootNode;
    }

    SharedCheckpoint build(ExportPreview& preview)
    {
        const NodeId top = m_request.subtree;
        const bool isOneLeaf = m_source.node(top).kind != NodeKind::Group;
        copyAll(isOneLeaf ? m_source.subtree(top) : selectedNodes(m_source, m_request));
        if (m_capacity.opaqueValues) { // Some of them are devices.
            for (const Placement& device : m_source.devices())
                m_builder.recordDevice(m_request.devices.targetOf(device));
        }
        describe(preview.notes);
        return std::move(m_builder).finish();
    }

    std::span<const NodeId> origins() const { return m_origins; }

private:
    void describe(std::vector<std::string>& notes) const
    {
        const auto list = [&](const std::string& what, const std::vector<std::string>& names) {
            if (!names.empty())
                notes.push_back(what + ": " + listInWords(names) + ".");
        };
        list("These entries belong to the source's format and not to the model, and are left out", m_bookkeeping);
        list("Objects become plain containers, without their classes", {m_classes.begin(), m_classes.end()});
        if (m_hasModules)
            notes.emplace_back("A module becomes its state dict: its parameters and persistent buffers. What a class "
                               "of your own adds to that in code, as with get_extra_state, cannot be known here.");
        list("Attributes are left out", m_attributes);
        list("Entries that are neither tensors nor plain values are left out", m_leftOut);
        noteTrailingBytes(m_source, notes);
    }

    /// What the user selected is content, whatever it was in the source.
    bool isAskedFor(NodeRole role) const { return m_source.node(m_request.subtree).role >= role; }

    bool isInModule(NodeId id) const
    {
        return id != m_request.subtree && m_source.node(m_source.node(id).parent).groupKind == GroupKind::Module;
    }

    bool isMainName(NodeId id) const
    {
        return m_source.node(id).kind == NodeKind::Tensor && m_source.tensor(m_source.tensorAt(id)).mainName == id;
    }

    bool isBelowLeaf(NodeId id) const
    {
        return id != m_request.subtree && m_source.node(m_source.node(id).parent).kind != NodeKind::Group;
    }

    /// Takes note of what does not.
    bool belongs(NodeId id)
    {
        const Node& node = m_source.node(id);
        if (isBelowLeaf(id) && node.role == NodeRole::Part)
            return false; // A view into the tensor, which travels with it.
        if (node.role == NodeRole::KeyUse && id != m_request.subtree)
            return node.kind != NodeKind::Tensor || isMainName(id);
        if (isInModule(id) && node.kind == NodeKind::Value)
            return false;
        if (node.role == NodeRole::Content || isAskedFor(node.role))
            return true;
        if (node.role == NodeRole::Metadata && !isInModule(id)) {
            if (!m_capacity.metadata)
                m_bookkeeping.push_back(m_source.pathOf(id));
            return m_capacity.metadata;
        }
        if (m_capacity.attributes && isBelowLeaf(id))
            return true;
        noteAttribute(id);
        return false;
    }

    /// Every module has settings such as in_features, which nobody expects in a state dict, so only tensors count
    /// there.
    void noteAttribute(NodeId attribute)
    {
        const std::size_t before = m_attributes.size();
        for (const NodeId id : m_source.subtree(attribute)) {
            if (isMainName(id))
                m_attributes.push_back(m_source.pathOf(id));
        }
        if (m_attributes.size() == before && !isInModule(attribute))
            m_attributes.push_back(m_source.pathOf(attribute));
    }

    /// Refuses a group whose plain form would not be what its framework loads.
    void admit(NodeId group)
    {
        const Node& node = m_source.node(group);
        const std::string obstacle = m_sourceFormat.obstacleIn ? m_sourceFormat.obstacleIn(m_source, group) : "";
        if (!obstacle.empty())
            throw Error(ErrorKind::Refused,
                        (group == rootNode ? "The file" : "The entry " + printable(m_source.pathOf(group))) +
                            " cannot become plain tensors and values, because " + obstacle +
                            ". An export in the same format that keeps the objects is still possible.");
        m_hasModules = m_hasModules || node.groupKind == GroupKind::Module;
        const bool isPython = m_source.format().language == Language::Python;
        if ((node.groupKind == GroupKind::Object && !node.typeName.empty()) || (isPython && isSpecialContainer(node)))
            m_classes.insert(node.typeName.substr(0, node.typeName.find('{')));
    }

    Segment nameOf(NodeId id) const
    {
        const auto renamed = m_decisions.edits.renames.find(id);
        Segment name = m_source.node(id).name;
        if (renamed == m_decisions.edits.renames.end())
            return name;
        name.text = renamed->second;
        if (name.kind == Segment::Kind::Identity) // It no longer goes by an object. Digits make it a number.
            name.kind = Segment::Kind::NumberKey;
        return name;
    }

    void copyAll(std::span<const NodeId> nodes)
    {
        for (const NodeId id : nodes) {
            const auto parent = m_copies.find(m_source.node(id).parent);
            if (parent != m_copies.end() && !m_decisions.edits.removals.contains(id) && belongs(id))
                copy(id, parent->second);
        }
    }

    void copy(NodeId id, NodeId parent)
    {
        const Node& node = m_source.node(id);
        if (const auto changed = m_decisions.edits.values.find(id); changed != m_decisions.edits.values.end()) {
            link(id, m_builder.addValue(parent, nameOf(id), changed->second));
        } else if (node.kind == NodeKind::Group) {
            copyGroup(id, nameOf(id), parent);
        } else if (node.kind == NodeKind::Tensor) {
            copyTensor(id, parent);
        } else if (node.kind == NodeKind::Reference && node.role == NodeRole::Content && isInModule(id)) {
            copyModuleAgain(id, parent);
        } else if (node.kind == NodeKind::Value &&
                   (m_capacity.opaqueValues || m_capacity.attributes || isPlain(m_source.valueAt(id)))) {
            link(id, m_builder.addValue(parent, nameOf(id), m_source.valueAt(id)));
        } else {
            m_leftOut.push_back(m_source.pathOf(id));
            leaveOut(id, parent);
        }
    }

    void link(NodeId original, NodeId copy)
    {
        m_origins.push_back(original);
        m_copies[original] = copy;
        const NodeRole role = m_source.node(original).role;
        if ((role == NodeRole::Attribute || role == NodeRole::Metadata) && !isAskedFor(role))
            m_builder.setRole(copy, role);
    }

    void copyGroup(NodeId id, Segment name, NodeId parent)
    {
        const Node& node = m_source.node(id);
        admit(id);
        link(id, m_builder.addGroup(parent, std::move(name), node.groupKind, node.typeName));
    }

    /// The tree stops showing a block that is used very often, but a state dict has its keys for every use.
    void copyModuleAgain(NodeId reference, NodeId parent)
    {
        const NodeId module = m_source.targetOf(reference);
        if (!m_copies.contains(module)) // Nothing was decided about its tensors.
            throw Error(ErrorKind::Refused, printable(m_source.pathOf(reference)) + " is the same module as " +
                                                printable(m_source.pathOf(module)) + ". Export that one instead.");
        copyGroup(module, nameOf(reference), parent);
        const std::vector<NodeId> nodes = m_source.subtree(module);
        copyAll(std::span(nodes).subspan(1));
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
        link(id, m_builder.addName(parent, nameOf(id), copy));
    }

    /// A dictionary loses the key. Anywhere else the slot stays, so that positions hold.
    void leaveOut(NodeId id, NodeId parent)
    {
        const GroupKind kind = m_builder.draft().node(parent).groupKind;
        if (kind != GroupKind::Dictionary && kind != GroupKind::Module)
            link(id, m_builder.addValue(parent, nameOf(id), Value::none()));
        m_copies.erase(id);
    }

    const Checkpoint& m_source;
    const Format& m_sourceFormat;
    const ExportRequest& m_request;
    const Decisions& m_decisions;
    Capacity m_capacity;
    CheckpointBuilder m_builder;
    std::unordered_map<NodeId, NodeId> m_copies;
    std::vector<NodeId> m_origins;
    std::set<std::string> m_classes;
    std::vector<std::string> m_attributes;
    std::vector<std::string> m_bookkeeping;
    std::vector<std::string> m_leftOut;
    bool m_hasModules = false;
};

} // namespace

NewFile planNewFile(const Checkpoint& source, const Format& sourceFormat, const Format& format,
                    const ExportRequest& request, const Decisions& decisions, const std::stop_token& stop,
                    ExportPreview& preview)
{
    const bool rewrites = sourceFormat.rewrite && &sourceFormat.rewritesAs() == &format;
    const Capacity capacity = {.metadata = &sourceFormat == &format || rewrites,
                               .attributes = format.writesAttributes,
                               .opaqueValues = rewrites};
    ContentBuilder builder(source, sourceFormat, request, decisions, capacity);
    SharedCheckpoint content = builder.build(preview);
    WritePlan files = rewrites ? sourceFormat.rewrite({*content, source, decisions.edits, builder.origins()}, stop)
                               : format.write(*content);
    return {std::move(content), std::move(files)};
}

} // namespace ckpt
