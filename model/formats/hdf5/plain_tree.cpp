#include "model/codecs/compression/sha256.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/hdf5/trees.h"

#include <algorithm>
#include <unordered_set>

namespace ckpt::hdf5 {
namespace {

bool hasLink(const Object& group, std::string_view name)
{
    return std::ranges::find(group.links, name, &Link::name) != group.links.end();
}

/// Keras 2 names itself. Keras 3 does not, but gives every object, the model included, a group "vars".
bool isKeras(const Object& root)
{
    return attributeOf(root, "keras_version") || attributeOf(root, "layer_names") || hasLink(root, "vars");
}

/// What Keras needs to find its weights again, as opposed to what a user attached.
bool isKerasBookkeeping(std::string_view attribute)
{
    // A long list is split into layer_names0, layer_names1 and so on.
    return isAmong(
        attribute.substr(0, attribute.find_last_not_of("0123456789") + 1),
        {"backend", "keras_version", "layer_names", "weight_names", "name", "model_config", "training_config"});
}

/// HDF5 has no bfloat16, so Keras 3 saves two opaque bytes and says so in an attribute.
bool isKerasBFloat16(const Object& object)
{
    return object.dataset.typeClass == "opaque" && object.dataset.elementSize == 2 &&
           textAttributeOf(object, "dtype") == "bfloat16";
}

/// For what cannot be shown. The digest lets a diff tell two such values apart.
Value described(const std::string& description, std::string_view content)
{
    const ByteSpan bytes = asBytes(content);
    return Value::opaque(description + ", SHA-256 " + sha256Of(*inMemory({bytes.begin(), bytes.end()})));
}

/// A list of lists for an array of several axes.
Value nested(std::span<Value> items, std::span<const std::uint64_t> shape)
{
    if (shape.size() <= 1 || items.empty())
        return Value::ofList({std::move_iterator(items.begin()), std::move_iterator(items.end())});
    const std::size_t step = items.size() / shape.front();
    std::vector<Value> rows;
    rows.reserve(shape.front());
    for (std::size_t row = 0; row < shape.front(); ++row)
        rows.push_back(nested(items.subspan(row * step, step), shape.subspan(1)));
    return Value::ofList(std::move(rows));
}

/// Turns attributes, and datasets that are not tensors, into plain values.
class ValueConverter {
public:
    explicit ValueConverter(Catalog& catalog) : m_catalog(catalog) {}

    Value of(const Datum& datum)
    {
        Value value = convert(datum);
        if (!datum.stored.empty())
            value.stored = std::make_shared<const std::string>(datum.stored);
        return value;
    }

private:
    Value convert(const Datum& datum)
    {
        std::vector<Value> items;
        items.reserve(datum.items.size());
        for (const Datum& item : datum.items)
            items.push_back(convert(item));
        const std::string& text = datum.value.text;
        switch (datum.kind) {
        case Datum::Kind::Opaque: return described(counted(text.size(), "opaque byte"), text);
        case Datum::Kind::Reference:
            return datum.target == 0 ? Value::none() : Value::opaque("a reference to " + pathOf(datum.target));
        case Datum::Kind::Record: return Value::ofTuple(std::move(items));
        case Datum::Kind::Array:
            return nested(items, items.size() == elementCount(datum.shape) ? datum.shape : Shape());
        case Datum::Kind::Plain: break;
        }
        return datum.value.kind == Value::Kind::Opaque && !datum.stored.empty() ? described(text, datum.stored)
                                                                                : datum.value;
    }

    /// A reference may lead to an object that the tree has not reached yet.
    std::string pathOf(Address address)
    {
        if (m_paths.empty())
            notePathsBelow(m_catalog.objectAt(rootAddress).address, "", 0);
        const auto known = m_paths.find(address);
        if (known == m_paths.end())
            return "an object with no name";
        return known->second.empty() ? "/" : known->second;
    }

    void notePathsBelow(Address address, const std::string& path, std::size_t depth)
    {
        limits::nesting.enforce(depth);
        if (!m_paths.emplace(address, path).second)
            return;
        m_pathBytes.spend(path.size());
        try {
            for (const Link& link : m_catalog.objectAt(address).links) {
                if (link.kind == Link::Kind::Hard)
                    notePathsBelow(link.target, path + "/" + link.name, depth + 1);
            }
        } catch (const Error& error) {
            if (!concernsOneObject(error)) // The tree reports such a failure when it gets there.
                throw;
        }
    }

    Catalog& m_catalog;
    std::unordered_map<Address, std::string> m_paths; ///< Filled when the first reference is met.
    Budget m_pathBytes{limits::textBytes};
};

class PlainTree {
public:
    explicit PlainTree(Catalog& catalog) : m_catalog(catalog), m_builder(catalog.builder()), m_values(catalog) {}

    bool add()
    {
        const Object& root = m_catalog.objectAt(rootAddress);
        m_isKeras = isKeras(root);
        if (const std::string_view version = textAttributeOf(root, "keras_version"); !version.empty())
            m_builder.addProperty("Keras", printable(version));
        fillGroup(rootNode, root);

        // Soft links come last, so that a tensor's main name is a hard link. Adding one can find more.
        for (std::size_t i = 0; i < m_softLinks.size(); ++i) { // NOLINT(modernize-loop-convert)
            const auto [parent, link] = m_softLinks[i];
            addTarget(parent, *link);
        }
        return m_isKeras;
    }

private:
    void fillGroup(NodeId node, const Object& group)
    {
        m_catalog.remember(group, node);
        for (const Link& link : group.links) {
            if (link.kind == Link::Kind::Hard)
                addTarget(node, link);
            else if (link.kind == Link::Kind::Soft)
                m_softLinks.emplace_back(node, &link);
            else
                m_catalog.addUnfollowed(node, link);
        }
        addAttributes(node, group);
    }

    void addTarget(NodeId parent, const Link& link)
    {
        const Segment name = Segment::key(link.name);
        m_catalog.addOnce(parent, name, link.target, [&](const Object& object) {
            if (object.kind == Object::Kind::Group)
                fillGroup(m_builder.addGroup(parent, name, GroupKind::Dictionary), object);
            else if (object.kind == Object::Kind::Dataset)
                addDataset(parent, name, object);
            else
                addValue(parent, name, object, Value::opaque("a named datatype"));
        });
    }

    void addDataset(NodeId parent, const Segment& name, const Object& object)
    {
        const Dataset& dataset = object.dataset;
        const DType dtype = isKerasBFloat16(object) ? DType::BFloat16 : dataset.dtype;

        // Numbers that we cannot decode stay a tensor, so that the file counts as unchecked and not as healthy.
        const bool isText = dataset.typeClass == "string" || dataset.typeClass == "reference";
        const bool isOpaqueScalar = dtype == DType::Unknown && dataset.space == Dataset::Space::Scalar;
        if (dataset.space == Dataset::Space::Null) {
            Value none;
            if (m_catalog.canDecode(object))
                none.stored = m_values.of(m_catalog.elementsAt(object.address)).stored;
            addValue(parent, name, object, std::move(none));
        } else if ((isText || isOpaqueScalar) && m_catalog.canDecode(object)) {
            addValue(parent, name, object, m_values.of(m_catalog.elementsAt(object.address)));
        } else {
            addAttributes(m_catalog.addTensor(parent, name, object, TensorView::rowMajor({}, dtype, dataset.shape)),
                          object);
        }
    }

    void addValue(NodeId parent, const Segment& name, const Object& object, Value value)
    {
        const NodeId node = m_builder.addValue(parent, name, std::move(value));
        m_catalog.remember(object, node);
        addAttributes(node, object);
    }

    void addAttributes(NodeId owner, const Object& object)
    {
        if (object.attributes.empty())
            return;
        std::unordered_set<std::string_view> linkNames;
        for (const Link& link : object.links)
            linkNames.insert(link.name);
        for (const Datum& attribute : object.attributes) {
            const std::string name = (linkNames.contains(attribute.name) ? "@" : "") + attribute.name;
            const NodeId node = m_builder.addValue(owner, Segment::field(name), m_values.of(attribute));
            const bool isOnGroup = object.kind == Object::Kind::Group;
            if (isOnGroup ? m_isKeras && isKerasBookkeeping(attribute.name)
                          : attribute.name == "dtype" && isKerasBFloat16(object))
                m_builder.setRole(node, NodeRole::Metadata);
            else if (!isOnGroup)
                m_builder.setRole(node, NodeRole::Attribute);
        }
    }

    Catalog& m_catalog;
    CheckpointBuilder& m_builder;
    ValueConverter m_values;
    std::vector<std::pair<NodeId, const Link*>> m_softLinks;
    bool m_isKeras = false;
};

} // namespace

bool addPlainTree(Catalog& catalog)
{
    return PlainTree(catalog).add();
}

} // namespace ckpt::hdf5
