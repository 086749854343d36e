#include "model/export/steps/plain_form.h"

#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt {
namespace {

class PlainForm {
public:
    PlainForm(const Stage& stage, const Format& basisFormat, TargetFeatures features, const DeviceMap& devices)
        : m_stage(stage),
          m_source(*stage.tree),
          m_basisFormat(basisFormat),
          m_devices(devices),
          m_features(features),
          m_builder(m_source.path(), stage.stop)
    {
    }

    Stage build(ExportPreview& preview) &&
    {
        admit(rootNode);
        m_builder.setFormat(m_source.format());
        m_builder.describeRoot(m_source.node(rootNode).groupKind, m_source.node(rootNode).typeName);
        TreeCopier copier(m_source, m_builder, [this](NodeId id) { return changesFor(id); });
        for (const NodeId id : m_source.children(rootNode))
            copier.copyTree(id, rootNode);
        std::vector origins = {m_stage.originOf(rootNode)};
        for (const TreeCopier::Copied& each : copier.copies())
            origins.push_back(m_stage.originOf(each.original));
        if (m_features.opaqueValues) { // An opaque value can name a device, so the devices are kept too.
            for (const Placement& device : m_stage.basis->devices())
                m_builder.recordDevice(m_devices.targetOf(device));
        }
        describe(preview.notes);
        return {std::move(m_builder).finish(), m_stage.basis, m_stage.stop, std::move(origins)};
    }

private:
    void describe(std::vector<std::string>& notes) const
    {
        const auto list = [&](const std::string& what, const std::vector<std::string>& names) {
            if (!names.empty())
                notes.push_back(what + ": " + listInWords(names) + ".");
        };
        list("These entries belong to the source's format and not to the model, and are left out", m_bookkeeping);
        list("Objects become plain containers, without their classes", {m_classes.begin(), m_classes.end()});
        if (m_classes.contains("Optimisers.Leaf"))
            notes.emplace_back(
                "Optimisers does not update a weight that has no Leaf, so training cannot resume from the "
                "new file without a new `setup`.");
        if (m_hasModules)
            notes.emplace_back("A module becomes its state dict: its parameters and persistent buffers. What a class "
                               "of your own adds to that in code, as with get_extra_state, cannot be known here.");
        list("Attributes are left out", m_attributes);
        list("Entries that are neither tensors nor plain values are left out", m_leftOut);
        noteTrailingBytes(*m_stage.basis, notes);
    }

    bool isInModule(NodeId id) const { return m_source.node(m_source.node(id).parent).groupKind == GroupKind::Module; }

    bool isMainName(NodeId id) const
    {
        return m_source.node(id).kind == NodeKind::Tensor && m_source.tensor(m_source.tensorAt(id)).mainName == id;
    }

    bool isBelowLeaf(NodeId id) const { return m_source.node(m_source.node(id).parent).kind != NodeKind::Group; }

    bool staysPacked(NodeId id) const
    {
        return m_source.node(id).kind == NodeKind::Tensor && m_source.tensor(m_source.tensorAt(id)).packing;
    }

    /// As the user knows it.
    std::string pathOf(NodeId id) const
    {
        return m_stage.originOf(id) == rootNode ? m_source.pathOf(id) : m_stage.basis->pathOf(m_stage.originOf(id));
    }

    /// Whether a node goes into the new file. One that stays behind is recorded for the preview's notes.
    bool belongs(NodeId id)
    {
        const Node& node = m_source.node(id);
        if (isBelowLeaf(id) && node.role == NodeRole::Part)
            return false; // A view into the tensor, which travels with it.
        if (isBelowLeaf(id) && staysPacked(node.parent))
            return false;
        if (node.role == NodeRole::KeyUse)
            return node.kind != NodeKind::Tensor || isMainName(id);
        if (isInModule(id) && node.kind == NodeKind::Value)
            return false;
        if (node.role == NodeRole::Content)
            return true;
        if (node.role == NodeRole::Metadata && !isInModule(id)) {
            if (!m_features.metadata)
                m_bookkeeping.push_back(pathOf(id));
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
                m_attributes.push_back(pathOf(id));
        }
        if (m_attributes.size() == before && !isInModule(attribute))
            m_attributes.push_back(pathOf(attribute));
    }

    /// Refuses a group whose plain form would not be what its framework loads.
    void admit(NodeId group)
    {
        const Node& node = m_source.node(group);
        const NodeId origin = m_stage.originOf(group);
        const bool mayHaveObstacle = m_basisFormat.obstacleIn && node.typeName == m_stage.basis->node(origin).typeName;
        const std::string obstacle = mayHaveObstacle ? m_basisFormat.obstacleIn(*m_stage.basis, origin) : "";
        if (!obstacle.empty())
            throw Error(ErrorKind::Refused,
                        (origin == rootNode ? "The file" : "The entry " + printable(pathOf(group))) +
                            " cannot become plain tensors and values, because " + obstacle +
                            ". An export in the same format that keeps the objects is still possible.");
        m_groups.insert(group);
        m_hasModules = m_hasModules || node.groupKind == GroupKind::Module;
        if ((node.groupKind == GroupKind::Object && !node.typeName.empty()) || node.isSpecialContainer)
            m_classes.insert(node.typeName.substr(0, node.typeName.find('{')));
    }

    /// How the copier changes a node. Empty to leave it out.
    std::optional<TreeCopier::Changes> changesFor(NodeId id)
    {
        const Node& node = m_source.node(id);
        if (!belongs(id))
            return std::nullopt;
        const bool keepsRole = node.role == NodeRole::Attribute || node.role == NodeRole::Metadata;
        TreeCopier::Changes changes = {.role = keepsRole ? node.role : NodeRole::Content};
        if (node.kind == NodeKind::Group) {
            admit(id);
            return changes;
        }
        if (node.kind == NodeKind::Tensor) {
            const Placement target = m_devices.targetOf(m_source.placementOf(m_source.tensorAt(id)));
            changes.tensor =
                m_builder.adoptTensor(m_source, m_source.tensorAt(id), target.isDevice() ? target : Placement::cpu());
            return changes;
        }
        // The tree shows later uses of a shared module as references, but a state dict has keys for each use.
        const bool isKept = node.kind == NodeKind::Reference
                                ? node.role == NodeRole::Content && isInModule(id) && requireCopiedTarget(id)
                                : m_features.opaqueValues || m_features.attributes || isPlain(m_source.valueAt(id));
        if (isKept)
            return changes;
        m_leftOut.push_back(pathOf(id));
        return vacated(m_source, id, std::move(changes));
    }

    bool requireCopiedTarget(NodeId reference) const
    {
        const NodeId module = m_source.targetOf(reference);
        if (!m_groups.contains(module))
            throw Error(ErrorKind::Refused, printable(pathOf(reference)) + " is the same module as " +
                                                printable(pathOf(module)) + ". Export that one instead.");
        return true;
    }

    const Stage& m_stage;
    const Checkpoint& m_source;
    const Format& m_basisFormat;
    const DeviceMap& m_devices;
    TargetFeatures m_features;
    CheckpointBuilder m_builder;
    std::set<NodeId> m_groups; ///< Those of the source that have been copied.
    std::set<std::string> m_classes;
    std::vector<std::string> m_attributes;
    std::vector<std::string> m_bookkeeping;
    std::vector<std::string> m_leftOut;
    bool m_hasModules = false;
};

} // namespace

Stage inPlainForm(const Stage& stage, const Format& basisFormat, TargetFeatures features, const DeviceMap& devices,
                  ExportPreview& preview)
{
    return PlainForm(stage, basisFormat, features, devices).build(preview);
}

} // namespace ckpt
