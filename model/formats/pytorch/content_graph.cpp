#include "model/formats/pytorch/content_graph.h"

#include "model/core/text.h"
#include "model/formats/pytorch/rebuild_calls.h"

#include <algorithm>
#include <charconv>

namespace ckpt::pytorch {
namespace {

/// Makes the call for each tensor. Views of one storage go on sharing it; a tensor by itself becomes contiguous.
class TensorCalls {
public:
    TensorCalls(const Checkpoint& content, Graph& graph, StorageTable& storages)
        : m_content(content), m_graph(graph), m_storages(storages), m_uses(content.storageIds().size())
    {
        for (const TensorId id : content.tensorIds()) {
            for (const TensorView* view : content.tensor(id).views())
                m_uses[indexOf(view->storage)].add(*view);
        }
    }

    Object& callFor(TensorId id)
    {
        Object*& call = m_calls[id];
        return call ? call->share() : *(call = &make(id));
    }

private:
    struct Uses {
        std::optional<TensorView> first;
        std::uint64_t begin = UINT64_MAX;
        std::uint64_t end = 0;
        std::uint64_t covered = 0;
        bool areAlike = true;
        bool needSharing = false;
        Object* shared = nullptr;

        void add(const TensorView& view)
        {
            const ByteRange span = view.span();
            if (span.size == 0)
                return;
            const std::uint64_t size = sizeOf(view.dtype);
            const std::uint64_t bytes = elementCount(view.shape) * size;
            needSharing = needSharing || first || bytes > span.size;
            if (!first)
                first = view;
            areAlike = areAlike && view.dtype == first->dtype && view.byteOffset % size == first->byteOffset % size;
            begin = std::min(begin, span.offset);
            end = std::max(end, span.end());
            covered += std::min(bytes, span.size);
        }

        /// A few small views are not worth the whole of a large storage.
        bool areWorthSharing() const { return needSharing && areAlike && end - begin <= 4 * covered; }
    };

    Object& make(TensorId id)
    {
        const Tensor& tensor = m_content.tensor(id);
        const bool isQuantizedType = kindOf(tensor.dtype()) == DTypeKind::Quantized;
        const bool hasFlags = tensor.negated || tensor.conjugated;
        if (tensor.quantization && isQuantizedType && !tensor.sparsity)
            return makeQuantized(tensor);
        if (tensor.sparsity && !tensor.quantization && !hasFlags && hasPlainIndices(*tensor.sparsity))
            return makeSparse(tensor);
        if (tensor.quantization || tensor.sparsity) {
            const TensorReader values(m_content, id);
            return makeStridedTensor(m_graph, store(values, m_content.placementOf(id)),
                                     TensorView::rowMajor({}, values.dtype(), values.shape()));
        }
        auto [storage, view] = place(tensor.view);
        return makeStridedTensor(m_graph, *storage, view, tensor.negated, tensor.conjugated);
    }

    Object& store(const TensorReader& values, const Placement& placement)
    {
        return addStorage(m_graph, m_storages, Container::Zip, values.dtype(), values.asBytes(), placement);
    }

    /// The storage to write for a view, and the view as it lies there.
    std::pair<Object*, TensorView> place(TensorView view)
    {
        const Storage& source = m_content.storage(view.storage);
        Uses& uses = m_uses[indexOf(view.storage)];
        if (!uses.areWorthSharing() || view.span().size == 0)
            return {&store(TensorReader(m_content, view), source.placement),
                    TensorView::rowMajor({}, view.dtype, view.shape)};
        if (!uses.shared) {
            const Shape all = {(uses.end - uses.begin) / sizeOf(view.dtype)};
            const TensorReader elements(m_content, TensorView::rowMajor(view.storage, view.dtype, all, uses.begin));
            uses.shared = &store(elements, source.placement);
        }
        view.byteOffset -= uses.begin;
        return {uses.shared, std::move(view)};
    }

    Object& makePart(const TensorView& part)
    {
        auto [storage, view] = place(part);
        return makeStridedTensor(m_graph, *storage, view);
    }

    static bool hasPlainIndices(const Sparsity& sparsity)
    {
        const bool isCompressed = sparsity.indices.size() == 2;
        return std::ranges::all_of(sparsity.indices, [&](const TensorView& index) {
            return index.dtype == sparsity.indices.front().dtype &&
                   (index.dtype == DType::Int64 || (isCompressed && index.dtype == DType::Int32));
        });
    }

    Object& makeSparse(const Tensor& tensor)
    {
        const Sparsity& sparsity = *tensor.sparsity;
        std::string layout = "torch.sparse_coo";
        if (sparsity.indices.size() == 2)
            layout = std::string(sparsity.blocked ? "torch.sparse_bs" : "torch.sparse_cs") +
                     (sparsity.layout == Sparsity::Layout::CompressedRows ? "r" : "c");
        std::vector<Object*> parts;
        for (TensorView index : sparsity.indices) {
            if (sparsity.layout == Sparsity::Layout::Rows) { // These are the coordinates along one axis.
                index.shape.insert(index.shape.begin(), 1);
                index.strides.insert(index.strides.begin(), 0);
            }
            parts.push_back(&makePart(index));
        }
        parts.push_back(&makePart(tensor.view));
        parts.push_back(&m_graph.call("torch", "Size", {&m_graph.tupleOf(sparsity.shape)}));
        return m_graph.call("torch._utils", "_rebuild_sparse_tensor",
                            {&m_graph.call("torch.serialization", "_get_layout", {&m_graph.word(layout)}),
                             &m_graph.collection(Kind::Tuple, parts)});
    }

    Object& makeQuantized(const Tensor& tensor)
    {
        const Quantization& quantization = *tensor.quantization;
        const auto& channels = quantization.perChannel;
        Object& quantizer =
            channels ? m_graph.tuple({&m_graph.global("torch", "per_channel_affine"), &makePart(channels->scales),
                                      &makePart(channels->zeroPoints),
                                      &m_graph.integer(static_cast<std::int64_t>(channels->axis))})
                     : m_graph.tuple({&m_graph.global("torch", "per_tensor_affine"), &m_graph.real(quantization.scale),
                                      &m_graph.integer(quantization.zeroPoint)});
        const Object& stored = makePart(tensor.view);
        return m_graph.call("torch._utils", "_rebuild_qtensor",
                            {&stored.argument(0), &stored.argument(1), &stored.argument(2), &stored.argument(3),
                             &quantizer, &stored.argument(4), &stored.argument(5)});
    }

    const Checkpoint& m_content;
    Graph& m_graph;
    StorageTable& m_storages;
    std::vector<Uses> m_uses;
    std::unordered_map<TensorId, Object*> m_calls;
};

class ContentGraph {
public:
    ContentGraph(const Checkpoint& content, Graph& graph, StorageTable& storages, WritePlan& plan)
        : m_content(content), m_graph(graph), m_plan(plan), m_tensors(content, graph, storages)
    {
    }

    Object& build()
    {
        Object& root = convert(rootNode, {});
        if (!m_changedNames.empty())
            m_plan.notes.push_back("Some names had to change to be valid and distinct: " + listInWords(m_changedNames) +
                                   ".");
        if (m_hasModules)
            m_plan.notes.emplace_back("A module becomes its state dict, without its other attributes.");
        return root;
    }

private:
    /// The keys of one dictionary so far, and how often each was wanted.
    using TakenKeys = std::map<std::string, std::size_t>;

    /// `flatName` is what the node will be called in the new file.
    Object& convert(NodeId id, const std::string& flatName)
    {
        const Node& node = m_content.node(id);
        switch (node.kind) {
        case NodeKind::Value: return convert(m_content.valueAt(id));
        case NodeKind::Reference: return m_graph.none();
        case NodeKind::Tensor:
            if (!m_changedNames.empty())
                m_plan.flatNames[id] = flatName;
            return m_tensors.callFor(m_content.tensorAt(id));
        case NodeKind::Group: break;
        }
        if (node.groupKind == GroupKind::Module)
            return makeStateDict(id, flatName);
        if (!isSequence(id))
            return makeDictionary(id, flatName);
        std::vector<Object*> items;
        for (const NodeId child : m_content.children(id))
            items.push_back(&convert(child, below(flatName, m_content.node(child).name.text)));
        return m_graph.collection(node.groupKind == GroupKind::List ? Kind::List : Kind::Tuple, items);
    }

    static std::string below(const std::string& flatName, std::string name)
    {
        std::ranges::replace(name, '/', '.');
        return flatName.empty() ? name : flatName + "." + name;
    }

    /// A position keeps its number, so what is counted from 1 becomes a dictionary.
    bool isSequence(NodeId group) const
    {
        const GroupKind kind = m_content.node(group).groupKind;
        const auto isInPlace = [&](NodeId child) {
            const Node& node = m_content.node(child);
            return node.name.kind == Segment::Kind::Index && node.name.text == std::to_string(node.row);
        };
        const std::span<const NodeId> children = m_content.children(group);
        return (kind == GroupKind::List || kind == GroupKind::Tuple ||
                (kind == GroupKind::Object && !children.empty())) &&
               std::ranges::all_of(children, isInPlace);
    }

    void insert(Object& dictionary, TakenKeys& taken, const Segment& wanted, NodeId child, const std::string& flatName)
    {
        std::int64_t number = 0;
        const std::string_view digits = wanted.text;
        const bool isNumber = (wanted.kind == Segment::Kind::NumberKey || wanted.kind == Segment::Kind::Index) &&
                              std::from_chars(digits.begin(), digits.end(), number).ec == std::errc() &&
                              std::to_string(number) == digits;
        const std::string valid = validUtf8(wanted.text);
        const std::string kind = isNumber ? "#" : "'";
        std::string name = valid;
        while (taken[kind + name]++ > 0)
            name = valid + "#" + std::to_string(taken[kind + valid]++);
        if (name != wanted.text)
            m_changedNames.push_back(name);
        Object& key = isNumber && name == valid ? m_graph.integer(number) : m_graph.text(name);
        m_graph.insert(dictionary, key, convert(child, below(flatName, name)));
    }

    Object& makeDictionary(NodeId group, const std::string& flatName)
    {
        const std::span<const NodeId> children = m_content.children(group);
        const auto isMetadata = [&](NodeId child) {
            return m_content.node(child).role == NodeRole::Metadata && m_content.node(group).role != NodeRole::Metadata;
        };
        const auto isVersions = [&](NodeId child) {
            return isMetadata(child) && m_content.node(child).name.text == "_metadata";
        };
        const auto versions = std::ranges::find_if(children, isVersions);

        // Only an OrderedDict can have the attribute that tells load_state_dict each module's version.
        const bool isOrdered = versions != children.end();
        Object& dictionary =
            isOrdered ? m_graph.call("collections", "OrderedDict", {}) : m_graph.collection(Kind::Dict);
        TakenKeys taken;
        for (const NodeId child : children) {
            if (!isMetadata(child))
                insert(dictionary, taken, m_content.node(child).name, child, flatName);
        }
        if (isOrdered) {
            Object& state = m_graph.collection(Kind::Dict);
            m_graph.insert(state, m_graph.word("_metadata"), convert(*versions, below(flatName, "_metadata")));
            m_graph.addState(dictionary, state);
        }
        return dictionary;
    }

    Object& makeStateDict(NodeId module, const std::string& flatName)
    {
        m_hasModules = true;
        Object& dictionary = m_graph.call("collections", "OrderedDict", {});
        TakenKeys taken;
        for (const NodeId id : m_content.subtree(module)) {
            if (m_content.node(id).kind == NodeKind::Tensor && m_content.node(id).role == NodeRole::Content)
                insert(dictionary, taken, Segment::key(m_content.flatNameOf(id, module)), id, flatName);
        }
        return dictionary;
    }

    Object& convert(const Value& value)
    {
        switch (value.kind) {
        case Value::Kind::None:
        case Value::Kind::Opaque: return m_graph.none();
        case Value::Kind::Real: return m_graph.real(value.real);
        case Value::Kind::Text:
        case Value::Kind::Symbol: return m_graph.text(validUtf8(value.text));
        case Value::Kind::Integer:
            if (value.dtype == DType::UInt64 && value.integer < 0) // One more byte keeps it positive.
                return m_graph.literal(Kind::BigInteger,
                                       std::string(asText(std::as_bytes(std::span(&value.integer, 1)))) + '\0');
            return m_graph.integer(value.integer, value.dtype == DType::Bool ? Kind::Bool : Kind::Integer);
        case Value::Kind::Tuple:
        case Value::Kind::List: break;
        }
        std::vector<Object*> items;
        items.reserve(value.items.size());
        for (const Value& item : value.items)
            items.push_back(&convert(item));
        return m_graph.collection(value.kind == Value::Kind::Tuple ? Kind::Tuple : Kind::List, items);
    }

    const Checkpoint& m_content;
    Graph& m_graph;
    WritePlan& m_plan;
    TensorCalls m_tensors;
    std::vector<std::string> m_changedNames;
    bool m_hasModules = false;
};

} // namespace

Object& graphOf(const Checkpoint& content, Graph& graph, StorageTable& storages, WritePlan& plan)
{
    return ContentGraph(content, graph, storages, plan).build();
}

} // namespace ckpt::pytorch
