#include "model/formats/pytorch/content_graph.h"

#include "model/core/text.h"
#include "model/formats/pytorch/tensor_calls.h"

#include <algorithm>
#include <charconv>

namespace ckpt::pytorch {
namespace {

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
