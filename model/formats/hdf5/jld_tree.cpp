#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/hdf5/trees.h"
#include "model/values/element.h"

#include <algorithm>
#include <charconv>
#include <deque>

// JLD keeps a struct as a record of a committed type, whose attribute "julia type" names it. A field that is not plain
// bits is a reference to a dataset in /_refs. JLD refuses to save a pointer, so no file of it holds a GPU array.

namespace ckpt::hdf5 {
namespace {

/// "Core.Tuple{Core.Int64}" is a "Tuple".
std::string_view baseNameOf(std::string_view type)
{
    if (type.starts_with('('))
        return "Tuple"; // Julia 0.3
    type = type.substr(0, type.find('{'));
    return type.substr(type.rfind('.') + 1);
}

/// The bits types that HDF5 has no word for, and JLD stores as opaque bytes.
DType opaqueDType(std::string_view type, std::uint64_t size)
{
    const std::string_view name = baseNameOf(type);
    if (name == "Bool" && size == 1)
        return DType::Bool;
    if (size != 2)
        return DType::Unknown;
    if (name == "Float16")
        return DType::Float16;
    return name == "BFloat16" ? DType::BFloat16 : DType::Unknown;
}

/// A member is called "weight_", or "stride_3" where its type is the third in /_types.
std::string_view fieldNameOf(const Datum& member)
{
    return std::string_view(member.name).substr(0, member.name.rfind('_'));
}

std::uint64_t numberIn(std::string_view digits)
{
    std::uint64_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
}

/// A datum, and the name of its Julia type or of its elements'.
struct Typed {
    const Datum* datum;
    std::string_view type;
};

class JldTree {
public:
    explicit JldTree(Catalog& catalog) : m_catalog(catalog), m_builder(catalog.builder()) {}

    void add()
    {
        const Object& root = m_catalog.objectAt(rootAddress);
        for (const Link& link : root.links) {
            if (link.name == "_types")
                attempt([&] { readTypes(m_catalog.objectAt(link.target)); });
            else if (link.name == "_creator")
                attempt([&] { readCreator(m_catalog.objectAt(link.target)); });
        }
        fillGroup(rootNode, root);
        for (; !m_objectKeyed.empty(); m_objectKeyed.pop_front())
            attempt([&] { addObjectKeyed(m_objectKeyed.front()); });
    }

private:
    struct Entry {
        NodeId dictionary;
        std::uint64_t position;
        Typed key;
        Typed value;
    };

    template <typename Step>
    void attempt(Step step)
    {
        try {
            step();
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            m_builder.report(m_catalog.findingFor(error));
        }
    }

    void readTypes(const Object& types)
    {
        for (const Link& link : types.links) {
            attempt([&] {
                const std::string_view name = textAttributeOf(m_catalog.objectAt(link.target), "julia type");
                m_typesByAddress[link.target] = m_typesByNumber[numberIn(link.name)] = name;
            });
        }
    }

    void readCreator(const Object& creator)
    {
        std::vector<std::string> version;
        for (const Link& link : creator.links) {
            if (link.name == "JULIA_MAJOR" || link.name == "JULIA_MINOR" || link.name == "JULIA_PATCH")
                version.push_back(m_catalog.elementsAt(link.target).value.toString());
        }
        if (!version.empty())
            m_builder.addProperty("Julia", printable(join(version, ".")));
    }

    Typed memberOf(const Datum& member)
    {
        return {&member, m_typesByNumber[numberIn(std::string_view(member.name).substr(member.name.rfind('_') + 1))]};
    }

    Typed elementsOf(const Object& object)
    {
        return {&m_catalog.elementsAt(object.address), m_typesByAddress[object.dataset.typeAddress]};
    }

    void fillGroup(NodeId node, const Object& group)
    {
        m_catalog.remember(group, node);
        for (const Link& link : group.links) {
            // On Windows some versions wrote "_creator\WORD_SIZE" as one name.
            const bool isReserved = link.name == "_refs" || link.name == "_types" || link.name == "_require" ||
                                    link.name.starts_with("_creator");
            if (link.kind != Link::Kind::Hard && link.kind != Link::Kind::Soft)
                m_builder.addValue(node, Segment::key(link.name), Value::opaque("link to " + link.path));
            else if (node != rootNode || !isReserved)
                addObject(node, Segment::key(link.name), link.target);
        }
    }

    void addObject(NodeId parent, const Segment& name, Address address)
    {
        m_catalog.addOnce(parent, name, address, [&](const Object& object) {
            if (object.kind == Object::Kind::Group)
                fillGroup(m_builder.addGroup(parent, name, GroupKind::Dictionary), object);
            else if (object.kind == Object::Kind::Dataset)
                addDataset(parent, name, object);
        });
    }

    /// Julia varies the first axis fastest, so HDF5 lists the axes backwards. An empty array has them in an attribute.
    static Shape shapeOf(const Object& object)
    {
        if (object.dataset.space != Dataset::Space::Null)
            return {object.dataset.shape.rbegin(), object.dataset.shape.rend()};
        Shape shape;
        if (const Datum* dims = attributeOf(object, "dims")) {
            for (const Datum& length : dims->items)
                shape.push_back(static_cast<std::uint64_t>(length.value.integer));
        }
        return std::ranges::count(shape, 0U) > 0 ? shape : Shape{0};
    }

    void addDataset(NodeId parent, const Segment& name, const Object& object)
    {
        const Dataset& dataset = object.dataset;
        const DType dtype = dataset.typeClass == "opaque"
                                ? opaqueDType(m_typesByAddress[dataset.typeAddress], dataset.elementSize)
                                : dataset.dtype;
        if ((dtype != DType::Unknown && dataset.space != Dataset::Space::Scalar) || !m_catalog.canDecode(object))
            m_catalog.addTensor(parent, name, object, TensorView::columnMajor({}, dtype, shapeOf(object)));
        else
            addDatum(parent, name, elementsOf(object), &object);
    }

    static Value opaqueValue(const Typed& typed)
    {
        const std::string& bytes = typed.datum->value.text;
        if (const DType dtype = opaqueDType(typed.type, bytes.size()); dtype != DType::Unknown)
            return elementValue(dtype, asBytes(bytes));
        const std::string_view name = baseNameOf(typed.type);
        if (name == "Tuple")
            return Value::ofTuple({});
        return name == "Nothing" || name == "Void" ? Value::none() : Value::opaque(std::string(typed.type));
    }

    /// Symbols, types and big numbers are records of one string.
    static std::optional<Value> wrappedText(const Typed& typed)
    {
        const std::vector<Datum>& members = typed.datum->items;
        if (members.size() != 1 || members[0].value.kind != Value::Kind::Text || members[0].kind != Datum::Kind::Plain)
            return std::nullopt;
        if (members[0].name == "symbol_")
            return Value::ofSymbol(members[0].value.text);
        const bool isWrapper = members[0].name == "typename_" || baseNameOf(typed.type).starts_with("Big");
        return isWrapper ? std::optional(Value::opaque(members[0].value.text)) : std::nullopt;
    }

    /// Empty for what needs a node of its own. `reach` is how many references may be followed, all told.
    std::optional<Value> plainValue(const Typed& typed, int& reach)
    {
        const Datum& datum = *typed.datum;
        if (datum.kind == Datum::Kind::Plain)
            return datum.value;
        if (datum.kind == Datum::Kind::Opaque)
            return opaqueValue(typed);
        if (datum.kind == Datum::Kind::Reference)
            return datum.target == 0 ? Value::opaque("#undef") : referredValue(datum.target, reach);

        const bool isRecord = datum.kind == Datum::Kind::Record;
        if (isRecord && baseNameOf(typed.type) != "Tuple")
            return wrappedText(typed);
        std::vector<Value> items;
        for (const Datum& item : datum.items) {
            std::optional<Value> value = plainValue(isRecord ? memberOf(item) : Typed{&item, typed.type}, reach);
            if (!value)
                return std::nullopt;
            items.push_back(std::move(*value));
        }
        return isRecord ? Value::ofTuple(std::move(items)) : Value::ofList(std::move(items));
    }

    std::optional<Value> referredValue(Address address, int& reach)
    {
        try {
            const Object& object = m_catalog.objectAt(address);
            if (reach-- <= 0 || object.dataset.space != Dataset::Space::Scalar || !m_catalog.canDecode(object))
                return std::nullopt;
            return plainValue(elementsOf(object), reach);
        } catch (const Error& error) {
            if (!error.isDamage() && error.kind() != ErrorKind::WorkerFailed)
                throw;
            return std::nullopt; // It gets a node, and its finding there.
        }
    }

    std::optional<Value> plainValue(const Typed& typed)
    {
        int reach = 32;
        return plainValue(typed, reach);
    }

    /// `owner` is the object whose whole content this is, if it is not a part of one.
    void addDatum(NodeId parent, const Segment& name, const Typed& typed, const Object* owner = nullptr)
    {
        const Datum& datum = *typed.datum;
        const auto added = [&](NodeId node) {
            if (owner)
                m_catalog.remember(*owner, node);
            return node;
        };
        const std::string_view base = baseNameOf(typed.type);
        if (datum.kind == Datum::Kind::Reference && datum.target != 0) {
            const NestingGuard guard(m_depth); // A reference to a reference adds no level to the tree.
            addObject(parent, name, datum.target);
        } else if (std::optional<Value> value = plainValue(typed)) {
            added(m_builder.addValue(parent, name, std::move(*value)));
        } else if (datum.kind == Datum::Kind::Array) {
            const NodeId list = added(m_builder.addGroup(parent, name, GroupKind::List));
            for (std::size_t i = 0; i < datum.items.size(); ++i)
                addDatum(list, Segment::index(i + 1), {&datum.items[i], typed.type});
        } else if (base == "AssociativeWrapper" && isDictionary(datum)) {
            fillDictionary(added(m_builder.addGroup(parent, name, GroupKind::Dictionary, "Dict")), datum);
        } else {
            const GroupKind kind = kindOf(base);
            const NodeId group =
                added(m_builder.addGroup(parent, name, kind, std::string(typed.type.substr(0, typed.type.find('{')))));
            for (const Datum& member : datum.items) {
                const auto segmentKind = kind == GroupKind::Tuple ? Segment::Kind::Index : Segment::Kind::Field;
                addDatum(group, {segmentKind, std::string(fieldNameOf(member))}, memberOf(member));
            }
        }
    }

    static GroupKind kindOf(std::string_view baseName)
    {
        if (baseName == "Tuple")
            return GroupKind::Tuple;
        return baseName == "NamedTuple" ? GroupKind::NamedTuple : GroupKind::Object;
    }

    /// A Dict is saved as a vector of keys and a vector of values.
    bool isDictionary(const Datum& record)
    {
        const auto isVector = [&](const Datum& member) {
            return member.target != 0 && m_catalog.canDecode(m_catalog.objectAt(member.target));
        };
        return record.items.size() == 2 && std::ranges::all_of(record.items, isVector) &&
               m_catalog.elementsAt(record.items[0].target).items.size() ==
                   m_catalog.elementsAt(record.items[1].target).items.size();
    }

    static Segment segmentOf(const Value& key)
    {
        if (key.kind == Value::Kind::Symbol)
            return {Segment::Kind::SymbolKey, key.text};
        return {key.kind == Value::Kind::Integer ? Segment::Kind::NumberKey : Segment::Kind::Key, key.toString()};
    }

    void fillDictionary(NodeId dictionary, const Datum& record)
    {
        const Typed keys = elementsOf(m_catalog.objectAt(record.items[0].target));
        const Typed values = elementsOf(m_catalog.objectAt(record.items[1].target));
        std::vector<std::pair<Segment, Typed>> entries;
        for (std::size_t i = 0; i < keys.datum->items.size(); ++i) {
            const Typed key = {&keys.datum->items[i], keys.type};
            const Typed value = {&values.datum->items[i], values.type};
            if (const std::optional<Value> plain = plainValue(key))
                entries.emplace_back(segmentOf(*plain), value);
            else
                m_objectKeyed.push_back({dictionary, i + 1, key, value});
        }
        limits::nodes.enforce(m_objectKeyed.size());
        // The file has them in the order of their hashes.
        std::ranges::stable_sort(entries, naturalLess,
                                 [](const auto& entry) -> std::string_view { return entry.first.text; });
        for (const auto& [name, value] : entries)
            addDatum(dictionary, name, value);
    }

    /// An optimiser's state is keyed by the model's arrays, and named after them once they have their names.
    void addObjectKeyed(const Entry& entry)
    {
        if (const std::optional<NodeId> key = m_catalog.nodeOf(entry.key.datum->target)) {
            addDatum(entry.dictionary, {Segment::Kind::Identity, "[" + m_builder.draft().pathOf(*key) + "]"},
                     entry.value);
            return;
        }
        const NodeId pair = m_builder.addGroup(
            entry.dictionary, {Segment::Kind::Invented, std::to_string(entry.position)}, GroupKind::Object, "Pair");
        addDatum(pair, Segment::field("first"), entry.key);
        addDatum(pair, Segment::field("second"), entry.value);
    }

    Catalog& m_catalog;
    CheckpointBuilder& m_builder;
    std::unordered_map<Address, std::string_view> m_typesByAddress;
    std::unordered_map<std::uint64_t, std::string_view> m_typesByNumber;
    std::deque<Entry> m_objectKeyed;
    std::size_t m_depth = 0;
};

} // namespace

void addJldTree(Catalog& catalog)
{
    JldTree(catalog).add();
}

} // namespace ckpt::hdf5
