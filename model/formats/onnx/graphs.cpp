#include "model/formats/onnx/graphs.h"

namespace ckpt::onnx {
namespace {

using protobuf::Field;
using protobuf::Message;

enum AttributeField : std::uint8_t {
    AttributeName = 1,
    OneFloat = 2,
    OneInteger = 3,
    OneTensor = 5,
    OneGraph = 6,
    ManyFloats = 7,
    ManyIntegers = 8,
    ManyTensors = 10,
    ManyGraphs = 11,
    OneSparse = 22,
    ManySparse = 23,
};

/// Some writers fill every field of an attribute, so its name must say which one counts.
bool holdsConstant(const Field& field, std::string_view attribute)
{
    switch (field.number) {
    case OneFloat: return attribute == "value_float";
    case OneInteger: return attribute == "value_int";
    case ManyFloats: return attribute == "value_floats";
    case ManyIntegers: return attribute == "value_ints";
    default: return false;
    }
}

/// An attribute's plain numbers, as the tensor that they stand for.
TensorRecord recordOfNumbers(const protobuf::Repeated& items, protobuf::Reader& reader)
{
    constexpr std::uint64_t float32 = 1;
    constexpr std::uint64_t int64 = 7;
    const bool isReal = items.number == OneFloat || items.number == ManyFloats;
    TensorRecord record = {.type = isReal ? float32 : int64, .data = {{isReal ? FloatData : Int64Data, items}}};
    if (items.number == ManyFloats)
        record.shape = {items.payloadBytes / sizeof(float)};
    else if (items.number == ManyIntegers)
        record.shape = {varintCountOf(reader, items)};
    return record;
}

} // namespace

void GraphReader::survive(const std::function<void()>& read)
{
    if (std::optional<Finding> damage = m_reader.damageIn(read))
        m_builder.report(std::move(*damage));
}

void GraphReader::addName(const std::string& name, TensorId tensor, LateGroup& group)
{
    const Segment invented = {Segment::Kind::Invented, "unnamed_" + std::to_string(indexOf(tensor))};
    m_builder.addName(group.id(), name.empty() ? invented : Segment::key(name), tensor);
    if (!name.empty() && !m_names.emplace(group.id(), name).second) {
        m_builder.report({FindingCode::DuplicateName, "A graph gives one name to two tensors, which ONNX forbids.",
                          "A runtime may take either of them. Export the model again."},
                         tensor);
    }
}

void GraphReader::addDense(const TensorRecord& record, const std::string& name, LateGroup& group)
{
    const std::string& shown = name.empty() ? record.name : name;
    if (record.holdsText() && !record.damage)
        m_builder.addValue(group.id(), Segment::key(shown),
                           textsOf(m_reader, record.itemsOf(StringData), record.shape));
    else
        addName(shown, m_tensors.addDense(record), group);
    if (record.damage)
        m_builder.report(*record.damage);
}

void GraphReader::addSparse(const Field& sparse, const std::string& name, LateGroup& group)
{
    enum : std::uint8_t { Values = 1, Indices = 2, Dims = 3 };
    TensorRecord values;
    TensorRecord indices;
    Shape shape;
    const std::optional<Finding> damage = m_reader.damageIn([&] {
        for (const Field& field : sparse.asMessage()) {
            if (field.number == Values)
                values = TensorRecord::parse(field);
            else if (field.number == Indices)
                indices = TensorRecord::parse(field);
            else if (field.number == Dims)
                appendCounts(field, shape);
        }
    });
    const TensorId id = damage ? m_builder.addLost(*damage) : m_tensors.addSparse(values, indices, shape);
    addName(name.empty() ? values.name : name, id, group);
}

void GraphReader::readAttribute(const Message& attribute, const Operation& operation, LateGroup& group)
{
    const bool isConstant = operation.type == "Constant";
    const std::string ownName = attribute.textAt(AttributeName);
    const std::string name = isConstant ? operation.name : operation.name + "." + ownName;
    std::uint64_t position = 0;
    const auto nameOfItem = [&](const Field& field) {
        const bool isListed = field.number == ManyTensors || field.number == ManyGraphs || field.number == ManySparse;
        return isListed ? name + "." + std::to_string(position++) : name;
    };
    protobuf::Repeated numbers;
    for (const Field& field : attribute) {
        switch (field.number) {
        case OneTensor:
        case ManyTensors: addDense(TensorRecord::parse(field), nameOfItem(field), group); break;
        case OneSparse:
        case ManySparse: addSparse(field, nameOfItem(field), group); break;
        case OneGraph:
        case ManyGraphs: {
            LateGroup subgraph(group, Segment::key(nameOfItem(field)));
            readGraph(field, subgraph);
            break;
        }
        default:
            if (isConstant ? holdsConstant(field, ownName) : operation.isClassical && field.number == ManyFloats)
                numbers.add(field);
        }
    }
    if (numbers.tags > 0)
        addDense(recordOfNumbers(numbers, m_reader), name, group);
}

void GraphReader::readNode(const Message& node, LateGroup& group)
{
    enum : std::uint8_t { Output = 2, OpType = 4, Attribute = 5, Domain = 7 };
    Operation operation;
    ignoreDamage([&] { // The second walk reports it, after the attributes that it has spared.
        for (const Field& field : node) {
            if (field.number == Output && operation.name.empty())
                operation.name = field.asText();
            else if (field.number == OpType)
                operation.type = field.asText();
            else if (field.number == Domain)
                operation.isClassical = field.asText() == "ai.onnx.ml";
        }
    });
    node.forEach(Attribute, [&](const Field& field) { readAttribute(field.asMessage(), operation, group); });
}

void GraphReader::readGraph(const Field& graph, LateGroup& group)
{
    enum : std::uint8_t { GraphNode = 1, Initializer = 5, SparseInitializer = 15 };
    const NestingGuard guard(m_depth);

    // The file has the nodes first, but the weights should open the tree.
    survive([&] {
        for (const Field& field : graph.asMessage()) {
            if (field.number == Initializer)
                survive([&] { addDense(TensorRecord::parse(field), "", group); });
            else if (field.number == SparseInitializer)
                addSparse(field, "", group);
        }
    });
    survive([&] {
        graph.asMessage().forEach(GraphNode,
                                  [&](const Field& node) { survive([&] { readNode(node.asMessage(), group); }); });
    });
}

void GraphReader::readFunction(const Field& function, LateGroup& functions)
{
    enum : std::uint8_t { Name = 1, FunctionNode = 7, Domain = 10, DefaultAttribute = 11, Overload = 13 };
    const Message fields = function.asMessage();
    std::string name = fields.textAt(Name);
    ignoreDamage([&] {
        if (const std::string domain = fields.textAt(Domain); !domain.empty())
            name.insert(0, domain + ".");
        if (const std::string overload = fields.textAt(Overload); !overload.empty())
            name += ":" + overload;
    });
    LateGroup group(functions, Segment::key(name));
    for (const Field& field : fields) {
        if (field.number == FunctionNode)
            survive([&] { readNode(field.asMessage(), group); });
        else if (field.number == DefaultAttribute)
            survive([&] { readAttribute(field.asMessage(), {"default"}, group); });
    }
}

} // namespace ckpt::onnx
