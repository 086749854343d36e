#include "model/formats/julia/tree.h"

#include "model/codecs/julia/declared_types.h"
#include "model/codecs/julia/types.h"
#include "model/formats/julia/arrays.h"
#include "model/formats/julia/component_axes.h"
#include "model/formats/julia/devices.h"
#include "model/formats/julia/outline.h"
#include "model/formats/julia/views.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

/// Further damage shares one finding, so that the report on a ruined file stays short.
constexpr std::size_t mostFindings = 100;

std::string typeNameOf(const Object* container)
{
    const bool isBuiltIn =
        container->kind != Kind::Dict && container->kind != Kind::Struct && container->kind != Kind::Custom;
    return isBuiltIn || isNamedTuple(container) ? std::string() : displayNameOf(container->type);
}

template <typename Id, typename Slot>
Slot& slotFor(Id id, std::vector<Slot>& slots)
{
    slots.resize(std::max(slots.size(), indexOf(id) + 1));
    return slots[indexOf(id)];
}

class TreeBuilder {
public:
    TreeBuilder(const Contents& contents, CheckpointBuilder& builder)
        : m_contents(contents), m_builder(builder), m_outline(contents.root, builder.stopToken())
    {
    }

    TreeIndex build() &&
    {
        m_groups[m_contents.root] = rootNode;
        addEntries(rootNode, m_contents.root);
        recordDevicesOfGenerators();
        m_index.tensors.resize(m_builder.draft().tensorIds().size());
        m_index.keys.resize(m_builder.draft().nodeIds().size());
        return std::move(m_index);
    }

private:
    void add(NodeId parent, Segment name, Ref object)
    {
        if (const std::optional<FoundArray> array = findArray(object)) {
            const NodeId node = m_builder.addName(parent, std::move(name), tensorFor(*array));
            if (array->axes)
                addComponents(m_builder, node, array->axes);
        } else if (m_outline.plainValues().isPlain(object)) {
            m_builder.addValue(parent, std::move(name), m_outline.plainValues().valueOf(object));
        } else if (const auto first = m_groups.find(withoutHooks(object)); first != m_groups.end()) {
            m_builder.addRepeat(parent, std::move(name), first->second);
        } else {
            Ref container = withoutHooks(object);
            const NodeId group =
                m_builder.addGroup(parent, std::move(name), Outline::groupKindOf(container), typeNameOf(object));
            m_groups[container] = group;
            addEntries(group, container);
        }
    }

    void addEntries(NodeId group, Ref container)
    {
        for (Outline::Entry& entry : m_outline.entriesOf(container)) {
            add(group, std::move(entry.name), entry.value);
            if (entry.key)
                slotFor(m_builder.draft().children(group).back(), m_index.keys) = {container, entry.key};
        }
        addUnnamedKeys(group, container);
    }

    void addUnnamedKeys(NodeId parent, Ref dictionary)
    {
        const Refs keys = m_outline.unnamedKeysOf(dictionary);
        if (keys.empty())
            return;
        const NodeId group =
            m_builder.addGroup(parent, Segment::field(std::string(Outline::keysName)), GroupKind::List);
        m_builder.setRole(group, NodeRole::KeyUse);
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (keys[i]->kind == Kind::Lost) // Nothing is known of it, so no donor could fill it.
                m_builder.addValue(group, Segment::index(i + 1), Value::opaque("a lost key"));
            else
                add(group, Segment::index(i + 1), keys[i]);
        }
    }

    TensorId tensorFor(const FoundArray& array)
    {
        if (const auto known = m_tensors.find(array.identity); known != m_tensors.end())
            return known->second;

        const Elements& elements = array.elements;
        Shape shape = elements.shape;
        if (elements.lanes != 1)
            shape.insert(shape.begin(), elements.lanes);
        const StorageId storage = m_builder.addStorage(elements.storage);
        const bool isForeign = elements.dtype == DType::Unknown && is(array.elementType, Kind::Type);
        const TensorId id =
            m_builder.addTensor({.view = TensorView::columnMajor(storage, elements.dtype, shape, array.byteOffset),
                                 .foreignDType = isForeign ? displayNameOf(array.elementType) : "",
                                 .shapeIsKnown = array.shapeIsKnown});
        if (array.isPointerOnly)
            m_builder.report(pointerOnly(array), id);
        else if (array.damage)
            m_builder.report(*array.damage, id);
        else if (!elements.whyUnreadable.empty())
            m_builder.report({.code = FindingCode::UnsupportedTensor, .message = elements.whyUnreadable}, id);
        slotFor(id, m_index.tensors) = array.identity;
        return m_tensors[array.identity] = id;
    }

    /// A generator names no device number, so beside arrays of its kind it has nothing to add.
    void recordDevicesOfGenerators()
    {
        for (const Object* object : reachableFrom(m_contents.root, isGpuGenerator)) {
            const Placement placement = placementOf(object);
            const std::span<const Placement> known = m_builder.draft().devices();
            if (std::ranges::find(known, placement.kind, &Placement::kind) == known.end())
                m_builder.recordDevice(placement);
        }
    }

    Finding pointerOnly(const FoundArray& array)
    {
        if (m_snippet.empty())
            m_snippet = savingSnippet(m_contents.graph, m_contents.library);
        return {.code = FindingCode::PointerOnly,
                .message = "Arrays of the type " + displayNameOf(array.gpuType) +
                           " were saved as device addresses alone, so their values are not in this file.",
                .remedy = "If the training process still runs, move the model to the CPU and save it again now. "
                          "Otherwise the values are gone: fill them from an earlier checkpoint.",
                .snippet = m_snippet};
    }

    const Contents& m_contents;
    CheckpointBuilder& m_builder;
    Outline m_outline;
    std::unordered_map<Ref, NodeId> m_groups;
    std::unordered_map<Ref, TensorId> m_tensors;
    TreeIndex m_index;
    std::string m_snippet;
};

} // namespace

const Finding* Contents::noteDamage(Finding finding)
{
    if (findings.size() >= mostFindings && !m_damageByMessage.contains(finding.message))
        finding = {.code = FindingCode::Malformed, .message = "The file is damaged in many more places."};
    const Finding*& known = m_damageByMessage[finding.message];
    if (!known) {
        findings.push_back(finding);
        known = graph.keep(std::move(finding));
    }
    return known;
}

const Finding* Contents::noteCut(std::uint64_t recordedSize, std::uint64_t actualSize)
{
    // None of the formats lists its contents in advance, so a count of the lost tensors is only the least.
    Finding cut = Finding::cutShort(recordedSize, actualSize);
    cut.message += " Whole variables may be missing, and are not counted.";
    return noteDamage(std::move(cut));
}

void Contents::finish(Refs variables)
{
    root = graph.add({.kind = Kind::Group, .items = std::move(variables)});
    inferLostTypes(graph);
    settleOffsetUnit(graph);
}

TreeIndex buildTree(const Contents& contents, CheckpointBuilder& builder)
{
    for (const Property& property : contents.properties)
        builder.addProperty(property.name, property.value);
    for (const Finding& finding : contents.findings)
        builder.report(finding);
    return TreeBuilder(contents, builder).build();
}

} // namespace ckpt::julia
