#include "model/export/content.h"

#include "model/core/checkpoint_builder.h"
#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/contract/tree_copier.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt {
namespace {

bool isPlain(const Value& value)
{
    return value.kind != Value::Kind::Opaque && std::ranges::all_of(value.items, isPlain);
}

/// What the new file has a place for, beyond tensors and plain values.
struct TargetFeatures {
    bool metadata = false;
    bool attributes = false; ///< Those below a tensor or a value.
    bool opaqueValues = false;
};

class ContentBuilder {
public:
    ContentBuilder(const Checkpoint& source, const Format& sourceFormat, const ExportRequest& request,
                   const Decisions& decisions, TargetFeatures features)
        : m_source(source),
          m_sourceFormat(sourceFormat),
          m_request(request),
          m_decisions(decisions),
          m_features(features),
          m_builder(source.path())
    {
        m_builder.setFormat(source.format());
        const Node& top = source.node(request.subtree);
        if (top.kind == NodeKind::Group) {
            admit(request.subtree);
            m_builder.describeRoot(top.groupKind, top.typeName);
        }
        m_origins.push_back(top.kind == NodeKind::Group ? request.subtree : top.parent);
    }

    SharedCheckpoint build(ExportPreview& preview)
    {
        const NodeId top = m_request.subtree;
        TreeCopier copier(m_source, m_builder, [this](NodeId id) { return changesFor(id); });
        const std::vector<NodeId> selected = selectedNodes(m_source, m_request);
        m_isSelected.assign(m_source.nodeIds().size(), m_request.only.empty());
        for (const NodeId id : selected)
            m_isSelected[indexOf(id)] = true;
        for (const NodeId id : m_request.only.empty() ? std::span(selected) : m_source.children(top)) {
            if (id == top || m_source.node(id).parent == top)
                copier.copyTree(id, rootNode);
        }
        std::ranges::transform(copier.copies(), std::back_inserter(m_origins), &TreeCopier::Copied::original);
        if (m_features.opaqueValues) { // An opaque value can name a device, so the devices are kept too.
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

    bool staysPacked(NodeId id) const
    {
        return m_source.node(id).kind == NodeKind::Tensor && m_source.tensor(m_source.tensorAt(id)).packing &&
               !m_decisions.edits.casts.contains(m_source.tensorAt(id));
    }

    /// Whether a node goes into the new file. One that stays behind is recorded for the preview's notes.
    bool belongs(NodeId id)
    {
        const Node& node = m_source.node(id);
        if (isBelowLeaf(id) && node.role == NodeRole::Part)
            return false; // A view into the tensor, which travels with it.
        if (isBelowLeaf(id) && staysPacked(node.parent))
            return false;
        if (node.role == NodeRole::KeyUse && id != m_request.subtree)
            return node.kind != NodeKind::Tensor || isMainName(id);
        if (isInModule(id) && node.kind == NodeKind::Value)
            return false;
        if (node.role == NodeRole::Content || isAskedFor(node.role))
            return true;
        if (node.role == NodeRole::Metadata && !isInModule(id)) {
            if (!m_features.metadata)
                m_bookkeeping.push_back(m_source.pathOf(id));
            return m_features.metadata;
        }
        if (m_features.attributes && isBelowLeaf(id))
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
        m_groups.insert(group);
        m_hasModules = m_hasModules || node.groupKind == GroupKind::Module;
        if ((node.groupKind == GroupKind::Object && !node.typeName.empty()) || node.isSpecialContainer)
            m_classes.insert(node.typeName.substr(0, node.typeName.find('{')));
    }

    Segment nameOf(NodeId id) const
    {
        const auto renamed = m_decisions.edits.renames.find(id);
        Segment name = m_source.node(id).name;
        if (renamed == m_decisions.edits.renames.end())
            return name;
        name.text = renamed->second;
        if (name.kind == Segment::Kind::Identity) // An entry keyed by an object is renamed to a number.
            name.kind = Segment::Kind::NumberKey;
        return name;
    }

    /// How the copier changes a node. Empty to leave it out.
    std::optional<TreeCopier::Changes> changesFor(NodeId id)
    {
        const Node& node = m_source.node(id);
        if (!m_isSelected[indexOf(id)] && node.role != NodeRole::Part) {
            const bool holdsPosition = node.name.kind == Segment::Kind::Index && node.role == NodeRole::Content;
            return holdsPosition ? leftOut(id, {.name = node.name}) : std::nullopt;
        }
        if (m_decisions.edits.removals.contains(id) || !belongs(id))
            return std::nullopt;
        const bool keepsRole =
            (node.role == NodeRole::Attribute || node.role == NodeRole::Metadata) && !isAskedFor(node.role);
        TreeCopier::Changes changes = {.name = nameOf(id), .role = keepsRole ? node.role : NodeRole::Content};
        if (const auto changed = m_decisions.edits.values.find(id); changed != m_decisions.edits.values.end()) {
            changes.value = changed->second;
        } else if (node.kind == NodeKind::Group) {
            admit(id);
        } else if (node.kind == NodeKind::Tensor) {
            if (m_decisions.edits.drops.contains(m_source.tensorAt(id)))
                return leftOut(id, std::move(changes));
            changes.tensor = copyTensor(m_source.tensorAt(id));
        } else if (node.kind == NodeKind::Reference && node.role == NodeRole::Content && isInModule(id)) {
            // The tree shows later uses of a shared module as references, but a state dict has keys for each use.
            requireCopiedTarget(id);
        } else if (node.kind != NodeKind::Value ||
                   !(m_features.opaqueValues || m_features.attributes || isPlain(m_source.valueAt(id)))) {
            m_leftOut.push_back(m_source.pathOf(id));
            return leftOut(id, std::move(changes));
        }
        return changes;
    }

    /// A module outside the selection cannot be copied, since nothing was decided about its tensors.
    void requireCopiedTarget(NodeId reference) const
    {
        const NodeId module = m_source.targetOf(reference);
        if (!m_groups.contains(module))
            throw Error(ErrorKind::Refused, printable(m_source.pathOf(reference)) + " is the same module as " +
                                                printable(m_source.pathOf(module)) + ". Export that one instead.");
    }

    TensorId copyTensor(TensorId tensor)
    {
        const Placement target = m_request.devices.targetOf(m_source.placementOf(tensor));
        const Placement placement = target.isDevice() ? target : Placement::cpu();
        if (m_decisions.edits.casts.contains(tensor)) {
            const auto [known, isNew] = m_cast.try_emplace(tensor); // A tie stays one.
            if (const TensorReader values = *m_decisions.edits.newValuesOf(m_source, tensor); isNew)
                known->second = m_builder.addComputed(values.asBytes(), values.dtype(), values.shape(), placement);
            return known->second;
        }
        const auto filled = m_decisions.donorTensors.find(tensor);
        return filled == m_decisions.donorTensors.end()
                   ? m_builder.adoptTensor(m_source, tensor, placement)
                   : m_builder.adoptTensor(*m_decisions.donor, filled->second, placement);
    }

    /// A dictionary loses the key. Anywhere else the slot stays and holds None, so that positions do not shift.
    std::optional<TreeCopier::Changes> leftOut(NodeId id, TreeCopier::Changes changes) const
    {
        const GroupKind holder = m_source.node(m_source.node(id).parent).groupKind;
        if (id == m_request.subtree || holder == GroupKind::Dictionary || holder == GroupKind::Module)
            return std::nullopt;
        changes.value = Value::none();
        return changes;
    }

    const Checkpoint& m_source;
    const Format& m_sourceFormat;
    const ExportRequest& m_request;
    const Decisions& m_decisions;
    TargetFeatures m_features;
    CheckpointBuilder m_builder;
    std::vector<bool> m_isSelected;
    std::set<NodeId> m_groups; ///< Those of the source that have been copied.
    std::vector<NodeId> m_origins;
    std::map<TensorId, TensorId> m_cast;
    std::set<std::string> m_classes;
    std::vector<std::string> m_attributes;
    std::vector<std::string> m_bookkeeping;
    std::vector<std::string> m_leftOut;
    bool m_hasModules = false;
};

} // namespace

NewFile planNewFile(const Checkpoint& source, const Format& sourceFormat, const Format& format, bool keepsMetadata,
                    const ExportRequest& request, const Decisions& decisions, const std::stop_token& stop,
                    ExportPreview& preview)
{
    const bool rewrites = sourceFormat.rewrite && &sourceFormat.rewritesAs() == &format;
    const TargetFeatures features = {.metadata = &sourceFormat == &format || rewrites || keepsMetadata,
                                     .attributes = format.writesAttributes,
                                     .opaqueValues = rewrites};
    ContentBuilder builder(source, sourceFormat, request, decisions, features);
    SharedCheckpoint content = builder.build(preview);
    WritePlan files = rewrites ? sourceFormat.rewrite({*content, source, decisions.edits, builder.origins()}, stop)
                               : format.write(*content);
    return {std::move(content), std::move(files)};
}

} // namespace ckpt
