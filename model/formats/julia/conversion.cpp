#include "model/formats/julia/conversion.h"

#include "model/core/text.h"
#include "model/formats/julia/flat_names.h"
#include "model/formats/julia/outline.h"
#include "model/formats/julia/value_factory.h"

#include <algorithm>
#include <charconv>

namespace ckpt::julia {
namespace {

/// Julia compiles code for each tuple type, and HDF5 has 64 KiB for a type's members. So a longer tuple becomes a
/// Vector or a Dict.
constexpr std::size_t longestTuple = 1000;

std::optional<std::int64_t> numberIn(const Segment& name)
{
    std::int64_t number = 0;
    std::from_chars(name.text.data(), name.text.data() + name.text.size(), number);
    const bool isNumber = name.kind == Segment::Kind::Index || name.kind == Segment::Kind::NumberKey;
    return isNumber && std::to_string(number) == name.text ? std::optional(number) : std::nullopt;
}

bool isSymbol(const Segment& name)
{
    const bool mayBe = name.kind == Segment::Kind::Field || name.kind == Segment::Kind::SymbolKey;
    return mayBe && !name.text.empty() && name.text.find('\0') == std::string::npos;
}

class Converter {
public:
    Converter(const Checkpoint& content, Graph& graph, WritePlan& plan)
        : m_content(content), m_graph(graph), m_factory(graph), m_plan(plan)
    {
        for (const TensorId id : content.tensorIds())
            m_arrays[id] = m_factory.array(TensorReader(content, id));
    }

    const std::map<TensorId, Ref>& arrays() const { return m_arrays; }

    Ref variables(std::string_view reservedName)
    {
        std::unordered_set<std::string> taken = {std::string(reservedName), "", "."};
        std::vector<std::string> changed;
        Refs pairs;
        for (const NodeId id : childrenOf(rootNode)) {
            // A slash would make a group in JLD2. With a dot in its place the flat name is the same.
            const std::string& wanted = m_content.node(id).name.text;
            std::string name = printable(wanted);
            std::ranges::replace(name, '/', '.');
            while (!taken.insert(name).second)
                name += "_" + std::to_string(taken.size());
            if (name != wanted)
                changed.push_back(name);
            pairs.insert(pairs.end(), {m_graph.string(std::move(name)), objectAt(id)});
        }
        if (!changed.empty())
            m_plan.notes.push_back("Some names had to change to be valid and distinct: " + listInWords(changed) + ".");
        if (m_inexpressible > 0)
            m_plan.notes.push_back("`nothing` stands for " + counted(m_inexpressible, "value") +
                                   " that Julia has no form for.");
        return m_graph.add({.kind = Kind::Group, .items = std::move(pairs)});
    }

private:
    std::vector<NodeId> childrenOf(NodeId id) const
    {
        std::vector<NodeId> children(m_content.children(id).begin(), m_content.children(id).end());
        std::erase_if(children, [&](NodeId child) { return m_content.node(child).role == NodeRole::Metadata; });
        return children;
    }

    Ref objectAt(NodeId id)
    {
        switch (m_content.node(id).kind) {
        case NodeKind::Tensor: return m_arrays.at(m_content.tensorAt(id));
        case NodeKind::Value: return objectFor(m_content.valueAt(id));
        case NodeKind::Group: return groupAt(id);
        case NodeKind::Reference: break;
        }
        ++m_inexpressible;
        return m_graph.nothing();
    }

    template <typename Number>
    Ref number(DType dtype, Number value)
    {
        return m_graph.bits(typeFor(m_graph, dtype), std::as_bytes(std::span(&value, 1)).first(sizeOf(dtype)));
    }

    Ref objectFor(const Value& value)
    {
        switch (value.kind) {
        case Value::Kind::None: return m_graph.nothing();
        case Value::Kind::Integer:
            return number(hasJuliaType(value.dtype) && isInteger(value.dtype) ? value.dtype : DType::Int64,
                          value.integer);
        case Value::Kind::Real:
            return sizeOf(value.dtype) == sizeof(double) || value.dtype == DType::Unknown
                       ? number(DType::Float64, value.real)
                       : number(DType::Float32, static_cast<float>(value.real));
        case Value::Kind::Text: return m_graph.string(value.text);
        case Value::Kind::Symbol: return m_graph.symbol(value.text);
        case Value::Kind::Tuple:
        case Value::Kind::List: break;
        case Value::Kind::Opaque: ++m_inexpressible; return m_graph.nothing();
        }
        Refs items = mapEach(value.items, [&](const Value& item) { return objectFor(item); });
        return sequence(std::move(items), value.kind == Value::Kind::Tuple);
    }

    static std::vector<ValueFactory::Slot> slotsFor(const Refs& items)
    {
        return mapEach(items, [](Ref item) { return ValueFactory::Slot{item}; });
    }

    Ref sequence(Refs items, bool isTuple)
    {
        if (isTuple && items.size() <= longestTuple)
            return m_factory.tuple(slotsFor(items));
        const Elements* elements = m_graph.keep(Elements{.shape = {items.size()}});
        return m_graph.add(
            {.kind = Kind::Array, .type = m_graph.any(), .elements = elements, .items = std::move(items)});
    }

    Ref groupAt(NodeId id)
    {
        const GroupKind kind = m_content.node(id).groupKind;
        const std::vector<NodeId> children = childrenOf(id);
        bool countsFromOne =
            kind != GroupKind::Dictionary && kind != GroupKind::Module && kind != GroupKind::NamedTuple;
        bool hasFields =
            (kind == GroupKind::NamedTuple || kind == GroupKind::Object) && children.size() <= longestTuple;
        std::vector<std::string> names;
        std::unordered_set<std::string_view> distinct;
        for (const NodeId child : children) {
            const Segment& name = m_content.node(child).name;
            names.push_back(name.text);
            countsFromOne = countsFromOne && numberIn(name) == std::ssize(names);
            hasFields = hasFields && isSymbol(name) && distinct.insert(name.text).second;
        }
        if (!countsFromOne && !hasFields)
            return dictionary(children);

        Refs items = mapEach(children, [&](NodeId child) { return objectAt(child); });
        return hasFields ? m_factory.namedTuple(names, slotsFor(items))
                         : sequence(std::move(items), kind != GroupKind::List);
    }

    /// A list that counts from 0 becomes a Dict too, so that its positions keep their numbers.
    Ref dictionary(std::vector<NodeId> children)
    {
        const bool isKeyedByArrays = std::ranges::any_of(children, [&](NodeId child) { return keyArrayOf(child); });
        if (isKeyedByArrays)
            std::erase_if(children, [&](NodeId child) { return listsOnlyKeys(child); });

        Refs pairs;
        std::unordered_set<Ref> keys;
        Ref keyType = nullptr;
        for (const NodeId child : children) {
            Ref key = keyFor(child);
            while (!keys.insert(key).second)
                key = m_graph.string(m_content.node(child).name.text + "_" + std::to_string(keys.size() + m_clashes++));
            keyType = !keyType || keyType == m_factory.typeOf(key) ? m_factory.typeOf(key) : m_graph.any();
            pairs.insert(pairs.end(), {key, objectAt(child)});
        }
        Ref type = isKeyedByArrays ? m_graph.type("Base.IdDict", {m_graph.any(), m_graph.any()})
                                   : m_graph.type("Base.Dict", {keyType ? keyType : m_graph.any(), m_graph.any()});
        return m_graph.add({.kind = Kind::Dict, .type = type, .items = std::move(pairs)});
    }

    /// The list of an IdDict's otherwise nameless keys comes back by itself when the new file is read.
    bool listsOnlyKeys(NodeId id)
    {
        const Node& node = m_content.node(id);
        if (node.kind != NodeKind::Group || node.name.kind != Segment::Kind::Field ||
            node.name.text != Outline::keysName)
            return false;
        return std::ranges::all_of(m_content.children(id),
                                   [&](NodeId key) { return m_content.node(key).kind != NodeKind::Group; });
    }

    Ref keyFor(NodeId id)
    {
        const Segment& name = m_content.node(id).name;
        if (Ref array = keyArrayOf(id))
            return array;
        if (const std::optional<std::int64_t> position = numberIn(name))
            return m_graph.integer(*position);
        return isSymbol(name) ? m_graph.symbol(name.text) : m_graph.string(name.text);
    }

    /// The array after which an entry is named, if it is in the content.
    Ref keyArrayOf(NodeId id)
    {
        const Segment& name = m_content.node(id).name;
        if (name.kind != Segment::Kind::Identity)
            return nullptr;
        if (m_arraysByName.empty()) {
            for (const auto& [tensor, array] : m_arrays)
                m_arraysByName.emplace("[" + m_content.pathOf(tensor) + "]", array);
        }
        const auto found = m_arraysByName.find(name.text);
        return found == m_arraysByName.end() ? nullptr : found->second;
    }

    const Checkpoint& m_content;
    Graph& m_graph;
    ValueFactory m_factory;
    WritePlan& m_plan;
    std::map<TensorId, Ref> m_arrays;
    std::unordered_map<std::string, Ref> m_arraysByName;
    std::uint64_t m_inexpressible = 0;
    std::uint64_t m_clashes = 0;
};

} // namespace

WritePlan convert(const Checkpoint& content, std::string_view formatName, std::string_view reservedName,
                  Contents& contents)
{
    WritePlan plan;
    planDenseTensors(content, formatName, hasJuliaType, plan);
    for (const TensorId id : content.tensorIds()) {
        if (content.tensor(id).dtype() == DType::BFloat16) {
            plan.notes.emplace_back("bfloat16 becomes Core.BFloat16, which needs Julia 1.11 or later.");
            break;
        }
    }
    Converter converter(content, contents.graph, plan);
    contents.root = converter.variables(reservedName);
    predictFlatNames(content, converter.arrays(), contents, plan);
    return plan;
}

} // namespace ckpt::julia
