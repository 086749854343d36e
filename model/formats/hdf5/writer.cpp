#include "model/core/text.h"
#include "model/formats/hdf5/hdf5_format.h"
#include "model/formats/hdf5/session.h"
#include "model/io/wire.h"

#include <algorithm>

// The library lays the file out and leaves room for the values, which we then stream into place.

namespace ckpt::hdf5 {
namespace {

bool holds(DType dtype)
{
    const bool isFloat8 = kindOf(dtype) == DTypeKind::Float && sizeOf(dtype) == 1;
    return !isFloat8 && dtype != DType::Complex32 && kindOf(dtype) != DTypeKind::Quantized && dtype != DType::Unknown;
}

/// As a C string in UTF-8.
std::string cleaned(std::string_view text)
{
    std::string clean = validUtf8(text);
    std::ranges::replace(clean, '\0', '_');
    return clean;
}

std::optional<Datum> scalarOf(const Value& value)
{
    if (value.isNumber() && holds(value.dtype))
        return Datum{.value = value};
    if (value.kind == Value::Kind::Text || value.kind == Value::Kind::Symbol)
        return Datum{.value = Value::ofText(cleaned(value.text))};
    return std::nullopt;
}

/// Empty for what an attribute cannot be: an object, a nested or mixed list.
std::optional<Datum> attributeOf(const Value& value)
{
    if (value.kind == Value::Kind::None)
        return Datum{.value = value};
    if (!value.isSequence())
        return scalarOf(value);
    Datum array = {.kind = Datum::Kind::Array};
    for (const Value& item : value.items) {
        std::optional<Datum> scalar = scalarOf(item);
        if (!scalar || item.dtype != value.items.front().dtype)
            return std::nullopt;
        array.items.push_back(std::move(*scalar));
    }
    return array;
}

/// The tree as HDF5 objects: groups, a dataset for each tensor with a hard link for each name, values as attributes.
/// A value that came from HDF5 becomes exactly what it was there.
class ObjectLayout {
public:
    ObjectLayout(const Checkpoint& content, WritePlan& plan) : m_content(content), m_plan(plan), m_objects(1)
    {
        m_positions[rootNode] = 0;
        fill(rootNode, 0, "");
        if (!m_renamed.empty())
            plan.notes.push_back("Some names had to change to be valid and distinct: " + listInWords(m_renamed) + ".");
        if (m_valuesAsText > 0)
            plan.notes.push_back("HDF5 attributes hold only numbers, text, flat lists and None, so " +
                                 counted(m_valuesAsText, "plain value") + " became text.");
        if (!m_leftOut.empty())
            plan.notes.push_back(
                "These entries cannot go into a new HDF5 file, and are left out: " + listInWords(m_leftOut) + ".");
    }

    std::vector<Object> takeObjects() { return std::move(m_objects); }
    const std::map<TensorId, std::size_t>& datasets() const { return m_datasets; }

private:
    /// The names taken in one group, each with the next suffix to try.
    using Names = std::map<std::string, std::size_t>;

    static std::string uniqueName(std::string_view wanted, Names& taken)
    {
        std::string base = cleaned(wanted);
        std::ranges::replace(base, '/', '.');
        if (base.empty() || base == ".")
            base += '_';
        std::string name = base;
        while (!taken.try_emplace(name, 2).second)
            name = base + "#" + std::to_string(taken[base]++);
        return name;
    }

    void fill(NodeId owner, std::size_t position, const std::string& prefix)
    {
        Names links;
        Names attributes;
        for (const NodeId id : m_content.children(owner)) {
            const Node& node = m_content.node(id);
            if (node.kind == NodeKind::Value) {
                addValue(id, position, links, attributes);
            } else if (m_content.node(owner).kind != NodeKind::Group) {
                m_leftOut.push_back(m_content.pathOf(id));
            } else if (node.role != NodeRole::Metadata || node.kind == NodeKind::Tensor) {
                const std::string name = uniqueName(node.name.text, links);
                if (const std::optional<std::size_t> target = addObject(id, prefix + name))
                    m_objects[position].links.push_back({.name = name, .target = *target});
            }
        }
    }

    void addValue(NodeId id, std::size_t position, Names& links, Names& attributes)
    {
        const std::string& name = m_content.node(id).name.text;
        const Value& value = m_content.valueAt(id);
        if (!value.stored) {
            if (isPlain(value))
                addAttribute(position, uniqueName(name, attributes), value);
            else
                m_leftOut.push_back(m_content.pathOf(id));
            for (const NodeId child : m_content.children(id))
                m_leftOut.push_back(m_content.pathOf(child));
            return;
        }

        const std::string ownName = wire::decode<Stored>(asBytes(*value.stored)).attributeName;
        if (value.wasSet && ownName.empty())
            throw Error(ErrorKind::Refused, printable(m_content.pathOf(id)) +
                                                " is a dataset. In HDF5, only an attribute can get another value.");
        if (value.wasSet) {
            addAttribute(position, uniqueName(ownName, attributes), value);
            return;
        }
        if (ownName.empty()) {
            m_objects[position].links.push_back({.name = uniqueName(name, links), .target = m_objects.size()});
            m_objects.push_back({.kind = Object::Kind::Dataset, .dataset = {.stored = *value.stored}});
            fill(id, m_objects.size() - 1, {});
            return;
        }
        const bool keepsName = (name == ownName || name == "@" + ownName) && attributes.try_emplace(ownName, 2).second;
        m_objects[position].attributes.push_back(
            {.name = keepsName ? ownName : uniqueName(name, attributes), .stored = *value.stored});
        if (m_content.node(id).role == NodeRole::Metadata && ownName == "dtype" &&
            m_objects[position].dataset.dtype == DType::BFloat16)
            m_objects[position].dataset.typeClass = "opaque"; // As Keras saved it.
    }

    void addAttribute(std::size_t position, std::string name, const Value& value)
    {
        std::optional<Datum> attribute = attributeOf(value);
        if (!attribute) {
            attribute = Datum{.value = Value::ofText(cleaned(value.toString(SIZE_MAX)))};
            ++m_valuesAsText;
        }
        attribute->name = std::move(name);
        m_objects[position].attributes.push_back(std::move(*attribute));
    }

    std::optional<std::size_t> addObject(NodeId id, const std::string& flatName)
    {
        if (m_content.node(id).kind == NodeKind::Reference) {
            const auto target = m_positions.find(m_content.targetOf(id));
            return target == m_positions.end() ? std::nullopt : std::optional(target->second);
        }

        const std::size_t position = m_objects.size();
        if (m_content.node(id).kind == NodeKind::Group) {
            m_objects.emplace_back();
            m_positions[id] = position;
        } else {
            if (flatName != m_content.flatNameOf(id)) {
                m_plan.flatNames[id] = flatName;
                m_renamed.push_back(flatName);
            }
            const auto [known, isNew] = m_datasets.try_emplace(m_content.tensorAt(id), position);
            if (!isNew)
                return known->second;
            const Tensor& tensor = m_content.tensor(known->first);
            if (tensor.shape().size() > mostAxes)
                throw Error(ErrorKind::Refused,
                            "HDF5 cannot hold " + m_content.pathOf(id) + ", which has over 32 axes.");
            m_objects.push_back(
                {.kind = Object::Kind::Dataset, .dataset = {.shape = tensor.shape(), .dtype = tensor.decodedDType()}});
        }
        fill(id, position, flatName + ".");
        return position;
    }

    static constexpr std::size_t mostAxes = 32;

    const Checkpoint& m_content;
    WritePlan& m_plan;
    std::vector<Object> m_objects;
    std::map<NodeId, std::size_t> m_positions;
    std::map<TensorId, std::size_t> m_datasets;
    std::vector<std::string> m_renamed;
    std::vector<std::string> m_leftOut;
    std::uint64_t m_valuesAsText = 0;
};

/// Writes the skeleton from where the sink stands up to `end`.
void writeSkeleton(const Skeleton& skeleton, std::uint64_t end, ByteSink& sink)
{
    const auto endOf = [](const Skeleton::Piece& piece) { return piece.offset + piece.bytes.size(); };
    for (auto piece = std::ranges::upper_bound(skeleton.pieces, sink.size(), {}, endOf);
         piece != skeleton.pieces.end() && piece->offset < end; ++piece) {
        sink.writeZeros(piece->offset - std::min(piece->offset, sink.size()));
        sink.writeText(std::string_view(piece->bytes).substr(sink.size() - piece->offset, end - sink.size()));
    }
    sink.writeZeros(end - sink.size());
}

} // namespace

WritePlan write(const Checkpoint& content)
{
    WritePlan plan;
    planDenseTensors(content, "HDF5", holds, plan);
    ObjectLayout layout(content, plan);
    Skeleton skeleton = Session::layOut(layout.takeObjects());
    if (content.format().id == "hdf5")
        plan.notes.emplace_back("The file is built anew: it is not compressed, and soft links become hard ones.");

    std::map<std::uint64_t, TensorId> tensorsByOffset;
    for (const auto& [id, position] : layout.datasets()) {
        if (content.tensor(id).elementCount() > 0)
            tensorsByOffset[skeleton.offsets.at(position)] = id;
    }
    plan.size = skeleton.size;
    plan.files.push_back(
        {.write = [&content, skeleton = std::move(skeleton), tensors = std::move(tensorsByOffset)](ByteSink& sink) {
            for (const auto& [offset, id] : tensors) {
                writeSkeleton(skeleton, offset, sink);
                sink.copy(*TensorReader(content, id).asBytes());
            }
            writeSkeleton(skeleton, skeleton.size, sink);
        }});
    return plan;
}

} // namespace ckpt::hdf5
