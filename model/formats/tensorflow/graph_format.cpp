#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/contract/late_group.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/tensorflow/records.h"
#include "model/formats/tensorflow/tensorflow_format.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace ckpt::tensorflow {
namespace {

using protobuf::Field;
using protobuf::Message;

enum GraphField : std::uint8_t { GraphNode = 1, Library = 2 };
enum NodeField : std::uint8_t { NodeName = 1, Op = 2, Device = 4, Attribute = 5 };

/// Its schema is version 1, and a graph follows that begins with a record about itself or with its nodes.
bool isSavedModel(const Input& input)
{
    bool isOne = false;
    ignoreDamage([&] {
        if (!input.head().starts_with("\x08\x01\x12"))
            return;
        Cursor cursor(asBytes(input.head().substr(3)));
        protobuf::readVarint(cursor);
        isOne = cursor.atEnd() || contains("\x0A\x12", asText(cursor.take(1)));
    });
    return isOne;
}

/// It begins with a node, and that with its name and an operation such as "Const".
bool isGraphDef(const Input& input)
{
    bool isOne = false;
    ignoreDamage([&] {
        Cursor cursor(asBytes(input.head()));
        const auto lengthAfter = [&](std::uint8_t tag) {
            return cursor.read<std::uint8_t>() == tag ? protobuf::readVarint(cursor) : 0;
        };
        const auto isOfWord = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
        const std::uint64_t size = lengthAfter(0x0A);
        const std::string name = cursor.readText(lengthAfter(0x0A));
        const std::string op = cursor.readText(lengthAfter(0x12));
        isOne = !name.empty() && name == printable(name) && !op.empty() && std::ranges::all_of(op, isOfWord) &&
                size > name.size() + op.size();
    });
    return isOne;
}

class ConstantReader {
public:
    ConstantReader(const Input& input, CheckpointBuilder& builder)
        : m_builder(builder), m_reader(input.bytes, builder.stopToken())
    {
    }

    void readGraphDef()
    {
        survive([this] { readGraph(m_reader.root(), m_root); });
        addProperties();
        if (m_variables > 0) {
            m_builder.report({FindingCode::ExternalData,
                              "The graph is not frozen: the values of its variables are saved apart from it.",
                              "Open the checkpoint that goes with it to check them."});
        }
    }

    void readSavedModel()
    {
        enum : std::uint8_t { MetaGraphs = 2 };
        std::uint64_t count = 0;
        survive([&] {
            m_reader.root().forEach(MetaGraphs, [&](const Field& field) {
                LateGroup later(m_root, Segment::key("meta_graph_" + std::to_string(count)));
                readMetaGraph(field.asMessage(), count++ == 0 ? m_root : later);
            });
        });
        addProperties();
    }

private:
    void survive(const std::function<void()>& read)
    {
        if (std::optional<Finding> damage = m_reader.damageIn(read))
            m_builder.report(std::move(*damage));
    }

    void readMetaGraph(const Message& metaGraph, LateGroup& group)
    {
        enum : std::uint8_t { Graph = 2 };
        metaGraph.forEach(Graph, [&](const Field& graph) { readGraph(graph.asMessage(), group); });
    }

    void readGraph(const Message& graph, LateGroup& group)
    {
        LateGroup functions(group, Segment::key("library"));
        for (const Field& field : graph) {
            if (field.number == GraphNode)
                survive([&] { readNode(field.asMessage(), group); });
            else if (field.number == Library)
                field.asMessage().forEach(1, [&](const Field& each) { readFunction(each.asMessage(), functions); });
        }
    }

    void readFunction(const Message& function, LateGroup& functions)
    {
        enum : std::uint8_t { Signature = 1, FunctionNode = 3 };
        LateGroup group(functions, Segment::key(function.messageAt(Signature).textAt(1)));
        function.forEach(FunctionNode, [&](const Field& node) { survive([&] { readNode(node.asMessage(), group); }); });
    }

    void readNode(const Message& node, LateGroup& group)
    {
        enum : std::uint8_t { Key = 1, AttributeValue = 2, TensorValue = 8 };
        const std::string op = node.textAt(Op);
        m_variables += isAmong(op, {"Variable", "VariableV2", "VarHandleOp"}) ? 1 : 0;
        for (const Field& field : node) {
            if (field.number == Device)
                noteDevice(field.asText());
            if (field.number != Attribute || !isAmong(op, {"Const", "HostConst"}) ||
                field.asMessage().textAt(Key) != "value")
                continue;
            if (const std::optional<Field> tensor = field.asMessage().messageAt(AttributeValue).find(TensorValue))
                addConstant(*tensor, Segment::key(node.textAt(NodeName)), group);
        }
    }

    void noteDevice(std::string device)
    {
        if (!device.empty())
            m_devices.insert(std::move(device));
        limits::devices.enforce(m_devices.size());
    }

    void addConstant(const Field& field, const Segment& name, LateGroup& group)
    {
        const TensorRecord record = TensorRecord::parse(field);
        const ElementType type = record.type.value_or(ElementType::numbered(0));
        const Shape shape = record.shape.value_or(Shape());
        std::optional<Finding> damage = record.damage;
        if (!damage) {
            damage = m_reader.damageIn([&] {
                if (type.field == Strings)
                    m_builder.addValue(group.id(), name, textsOf(m_reader, record.itemsOf(Strings), shape));
                else if (!type.isNumeric())
                    m_builder.addValue(group.id(), name, Value::opaque(type.name));
                else if (type.dtype == DType::Unknown)
                    addTensor(type.tensorOn(addStored(field.payload), shape), name, group);
                else
                    addTensor(describe(record, type, shape), name, group);
            });
        }
        if (damage)
            m_builder.addName(group.id(), name, m_builder.addLost(std::move(*damage), type.dtype, record.shape));
    }

    void addTensor(Tensor tensor, const Segment& name, LateGroup& group)
    {
        m_builder.addName(group.id(), name, m_builder.addTensor(std::move(tensor)));
    }

    StorageId addStored(ByteRange range) { return m_builder.addStorage(Storage::at(m_reader.source(), range)); }

    /// A list of values may stop early. Its last then fills the rest, or zero does if it has none.
    Tensor describe(const TensorRecord& record, const ElementType& type, const Shape& shape)
    {
        constexpr std::uint64_t longestVarint = 10;
        const std::uint64_t count = elementCount(shape);
        if (const ByteRange content = record.itemsOf(Content).lastPayload; content.size > 0) {
            if (content.size != count * sizeOf(type.dtype))
                throw Error(ErrorKind::Malformed, "The number of bytes does not match the shape.");
            return type.tensorOn(addStored(content), shape);
        }
        const protobuf::Repeated items = record.itemsOf(type.field);
        protobuf::Elements elements = type.elements(count);
        elements.lastRepeats = true;
        const bool isOneValue = elements.type == protobuf::WireType::Varint
                                    ? items.payloadBytes <= longestVarint && varintCountOf(m_reader, items) <= 1
                                    : items.payloadBytes <= elements.size;
        if (isOneValue)
            elements.count = std::min<std::uint64_t>(count, 1);
        m_implied.spend(elements.count - std::min(elements.count, items.payloadBytes));
        Tensor tensor = type.tensorOn(m_builder.addStorage(storageOf(m_reader.source(), items, elements)), shape);
        if (isOneValue && count > 1)
            tensor.view.strides = Strides(shape.size());
        return tensor;
    }

    void addProperties()
    {
        if (!m_devices.empty())
            m_builder.addProperty("Devices of nodes",
                                  printable(listInWords(std::vector(m_devices.begin(), m_devices.end()))));
        if (m_variables > 0)
            m_builder.addProperty("Variable nodes", groupDigits(m_variables));
    }

    CheckpointBuilder& m_builder;
    protobuf::Reader m_reader;
    LateGroup m_root{m_builder};
    Budget m_implied{limits::impliedElements};
    std::set<std::string> m_devices;
    std::uint64_t m_variables = 0;
};

void readConstants(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "tensorflow-graph", .name = "TensorFlow graph"});
    if (isSavedModel(input))
        ConstantReader(input, builder).readSavedModel();
    else
        ConstantReader(input, builder).readGraphDef();
}

} // namespace

const Format& graphFormat()
{
    static const Format row = {
        .name = "TensorFlow graph",
        .extensions = {".pb"},
        .recognises = [](const Input& input) { return isSavedModel(input) || isGraphDef(input); },
        .read = readConstants,
        .edit = copyIfUnchanged,
        .namesLieAmongValues = true};
    return row;
}

} // namespace ckpt::tensorflow
