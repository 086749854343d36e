#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/hdf5/jld_values.h"
#include "model/formats/hdf5/trees.h"

#include <algorithm>
#include <deque>

namespace ckpt::hdf5 {
namespace {

class JldTree {
public:
    explicit JldTree(Catalog& catalog) : m_catalog(catalog), m_builder(catalog.builder()), m_values(catalog) {}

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
        TypedDatum key;
        TypedDatum value;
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
        for (const Link& link : types.links)
            attempt([&] { m_values.learnType(link); });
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

    void fillGroup(NodeId node, const Object& group)
    {
        m_catalog.remember(group, node);
        for (const Link& link : group.links) {
            // On Windows some versions wrote "_creator\WORD_SIZE" as one name.
            const bool isReserved = link.name == "_refs" || link.name == "_types" || link.name == "_require" ||
                                    link.name.starts_with("_creator");
            if (link.kind != Link::Kind::Hard && link.kind != Link::Kind::Soft)
                m_catalog.addUnfollowed(node, link);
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
        const DType dtype = m_values.dtypeOf(object.dataset);
        if ((dtype != DType::Unknown && object.dataset.space != Dataset::Space::Scalar) || !m_catalog.canDecode(object))
            m_catalog.addTensor(parent, name, object, TensorView::columnMajor({}, dtype, shapeOf(object)));
        else
            addDatum(parent, name, m_values.elementsOf(object), &object);
    }

    /// `owner` is the object whose whole content this is, if it is not a part of one.
    void addDatum(NodeId parent, const Segment& name, const TypedDatum& typed, const Object* owner = nullptr)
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
        } else if (std::optional<Value> value = m_values.plainValue(typed)) {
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
                addDatum(group, {segmentKind, std::string(fieldNameOf(member))}, m_values.memberOf(member));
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
        const TypedDatum keys = m_values.elementsOf(m_catalog.objectAt(record.items[0].target));
        const TypedDatum values = m_values.elementsOf(m_catalog.objectAt(record.items[1].target));
        std::vector<std::pair<Segment, TypedDatum>> entries;
        for (std::size_t i = 0; i < keys.datum->items.size(); ++i) {
            const TypedDatum key = {&keys.datum->items[i], keys.type};
            const TypedDatum value = {&values.datum->items[i], values.type};
            if (const std::optional<Value> plain = m_values.plainValue(key))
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
    JldValues m_values;
    std::deque<Entry> m_objectKeyed;
    std::size_t m_depth = 0;
};

} // namespace

void addJldTree(Catalog& catalog)
{
    JldTree(catalog).add();
}

} // namespace ckpt::hdf5
