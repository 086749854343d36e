#include "model/layouts/quantized/regrouping.h"

#include "model/core/text.h"
#include "model/formats/contract/tree_copier.h"
#include "model/formats/registry.h"
#include "model/layouts/huggingface/config_check.h"
#include "model/layouts/quantized/packed_weights.h"

#include <algorithm>

namespace ckpt::layouts {
namespace {

class Regrouper {
public:
    Regrouper(const Checkpoint& stored, std::span<const PackedGroup> groups, const std::stop_token& stop)
        : m_stored(stored),
          m_groups(groups),
          m_builder(stored.path(), stop),
          m_copier(stored, m_builder),
          m_nodes(stored.nodeIds().size()),
          m_weightOf(stored.nodeIds().size())
    {
        for (const PackedGroup& group : groups) {
            for (const PackedWeight& weight : group.weights) {
                for (const PackedWeight::Array& array : weight.allArrays())
                    m_weightOf[indexOf(array.node)] = &weight;
            }
        }
    }

    SharedCheckpoint run() &&
    {
        copyFrame();
        copyChildren(rootNode, rootNode);
        for (Finding finding : m_stored.findings()) {
            std::ranges::transform(finding.tensors, finding.tensors.begin(),
                                   [this](TensorId id) { return tensorFor(id); });
            if (finding.node)
                finding.node = m_nodes[indexOf(*finding.node)];
            m_builder.report(std::move(finding));
        }
        // Last, since damage to an array says more than that the weight cannot be decoded.
        for (const auto& [obstacle, id] : m_obstacles)
            m_builder.report(*obstacle, id);
        for (Duplicate duplicate : m_stored.duplicates()) {
            duplicate.tensor = tensorFor(duplicate.tensor);
            m_builder.addDuplicate(std::move(duplicate));
        }
        if (m_stored.composition()) {
            Composition& composition = m_builder.composition();
            composition.weights = m_nodes[indexOf(composition.weights)];
            for (NodeId& id : composition.stateAmongWeights)
                id = m_nodes[indexOf(id)];
            for (const PackedGroup& group : m_groups)
                checkConfig(group);
        }
        return std::move(m_builder).finish();
    }

private:
    /// All but the tree. Files and storages keep their ids.
    void copyFrame()
    {
        m_builder.setFormat(m_stored.format());
        m_builder.describeRoot(m_stored.node(rootNode).groupKind, m_stored.node(rootNode).typeName);
        if (m_stored.composition())
            m_builder.composition() = *m_stored.composition();
        for (const Property& property : m_stored.properties())
            m_builder.addProperty(property.name, property.value);
        for (const SharedFile& file : m_stored.openFiles())
            m_builder.addFile(file);
        for (const StorageId id : m_stored.storageIds())
            m_builder.adoptStorage(m_stored, id);
        for (const Placement& device : m_stored.devices())
            m_builder.recordDevice(device);
    }

    /// Only now are the weights' shapes known.
    void checkConfig(const PackedGroup& group)
    {
        if (std::ranges::count(m_stored.files(), group.configPath, &FileInfo::path) == 0)
            return;
        std::vector<Finding> findings = checkModelConfig(group.config, m_builder.draft(), m_nodes[indexOf(group.node)]);
        if (!group.hasSettings && group.config.contains("model_type"))
            findings.push_back({FindingCode::ConfigMismatch,
                                "says nothing of quantization, so a loader would take the codes for weights."});
        for (Finding& finding : findings) {
            finding.message = printable(m_stored.shortNameOf(group.configPath)) + " " + finding.message;
            m_builder.report(std::move(finding));
        }
    }

    /// A weight takes the place of its codes.
    void copyChildren(NodeId from, NodeId parent)
    {
        for (const NodeId id : m_stored.children(from)) {
            if (const PackedWeight* weight = m_weightOf[indexOf(id)]) {
                if (weight->arrays.front().node == id)
                    addWeight(*weight, parent);
                continue;
            }
            TreeCopier::Changes changes;
            if (m_stored.node(id).kind == NodeKind::Tensor)
                changes.tensor = m_builder.addTensor(tensorAt(id));
            m_nodes[indexOf(id)] = m_copier.copyNode(id, parent, std::move(changes));
            copyChildren(id, m_nodes[indexOf(id)]);
        }
    }

    const Tensor& tensorAt(NodeId id) const { return m_stored.tensor(m_stored.tensorAt(id)); }

    /// For an array, its weight.
    TensorId tensorFor(TensorId stored) const
    {
        return m_builder.draft().tensorAt(m_nodes[indexOf(m_stored.tensor(stored).mainName)]);
    }

    Tensor tensorOf(const PackedWeight& weight)
    {
        Packing packing = {.encoding = std::string(weight.scheme)};
        for (const auto& [name, node] : weight.allArrays())
            packing.arrays.push_back({name, tensorAt(node).view});
        if (!weight.decoding)
            return {
                .view = {.storage = m_builder.addStorage({})}, .packing = std::move(packing), .shapeIsKnown = false};

        const Decoding& decoding = *weight.decoding;
        packing.encoding = decoding.encoding;
        packing.usualError = decoding.usualError;
        const SharedBytes bytes = encodings::bytesOf(decoding.weights, elementCount(decoding.shape));
        TensorView view =
            TensorView::rowMajor(m_builder.addStorage({bytes, bytes->size()}), DType::Float32, decoding.shape);
        if (decoding.isTransposed) {
            std::iter_swap(view.shape.rbegin(), view.shape.rbegin() + 1);
            std::iter_swap(view.strides.rbegin(), view.strides.rbegin() + 1);
        }
        return {.view = std::move(view), .packing = std::move(packing)};
    }

    void addWeight(const PackedWeight& weight, NodeId parent)
    {
        const TensorId id = m_builder.addTensor(tensorOf(weight));
        const NodeId name = m_builder.addName(parent, Segment::key(weight.key), id);
        if (weight.obstacle)
            m_obstacles.emplace_back(&*weight.obstacle, id);
        for (const PackedWeight::Array& array : weight.arrays)
            addArray(array, name, NodeRole::Part,
                     &array == &weight.arrays.front() && array.name == weight.key.substr(weight.key.rfind('.') + 1));
        for (const PackedWeight::Array& array : weight.ofInputs)
            addArray(array, name, NodeRole::Attribute, false);
    }

    /// An array that is lost gets no row, since its weight's row says so.
    void addArray(const PackedWeight::Array& array, NodeId weight, NodeRole role, bool isCodes)
    {
        m_nodes[indexOf(array.node)] = weight;
        Tensor tensor = tensorAt(array.node);
        if (tensor.status != TensorStatus::Ok)
            return;
        // Nibbles can be labelled as floats, and would then seem to hold NaN.
        if (isCodes && kindOf(tensor.dtype()) == DTypeKind::Float && sizeOf(tensor.dtype()) > 1)
            tensor.view = TensorView::rowMajor(tensor.view.storage, DType::UInt8, {tensor.byteCount()});
        m_builder.addName(weight, Segment::field(array.name), m_builder.addTensor(std::move(tensor)), role);
    }

    const Checkpoint& m_stored;
    std::span<const PackedGroup> m_groups;
    CheckpointBuilder m_builder;
    TreeCopier m_copier;
    std::vector<NodeId> m_nodes; ///< The new ones, by the stored. An array has its weight's.
    std::vector<const PackedWeight*> m_weightOf;
    std::vector<std::pair<const Finding*, TensorId>> m_obstacles;
};

} // namespace

SharedCheckpoint withWeightsDecoded(const SharedCheckpoint& stored, const std::stop_token& stop)
{
    SharedCheckpoint decoded;
    CheckpointBuilder failure(stored->path(), stop);
    attempt(failure, [&] {
        const std::vector<PackedGroup> groups = findPackedWeights(*stored, stop);
        decoded = groups.empty() ? stored : Regrouper(*stored, groups, stop).run();
    });
    return decoded ? decoded : std::move(failure).finish();
}

} // namespace ckpt::layouts
