#include "model/formats/onnx/onnx_format.h"

#include "model/core/text.h"
#include "model/formats/onnx/graphs.h"

namespace ckpt::onnx {
namespace {

enum ModelField : std::uint8_t {
    IrVersion = 1,
    ProducerName = 2,
    ProducerVersion = 3,
    ModelDomain = 4,
    ModelVersion = 5,
    DocString = 6,
    MainGraph = 7,
    OpsetImport = 8,
    MetadataProps = 14,
    TrainingInfo = 20,
    Functions = 25,
};

/// Far beyond the present one, and still few of the bytes that another file can have there.
constexpr std::uint64_t lastIrVersion = 40;

bool canPrecedeGraph(const protobuf::Field& field)
{
    const bool isSized = field.type == protobuf::WireType::Sized;
    switch (field.number) {
    case IrVersion: return field.asNumber() > 0 && field.asNumber() <= lastIrVersion;
    case ModelVersion: return !isSized;
    case ProducerName: return isSized && field.payload.size < 200 && field.asText() == printable(field.asText());
    case ProducerVersion:
    case ModelDomain:
    case DocString:
    case OpsetImport:
    case MetadataProps: return isSized;
    default: return false;
    }
}

/// There is no signature. A model states its version, and has only a few short fields before its graph.
bool recognises(const Input& input)
{
    constexpr int mostFields = 64;
    protobuf::Reader reader(input.bytes);
    bool hasVersion = false;
    try {
        int count = 0;
        for (const protobuf::Field& field : reader.root()) {
            if (field.number == MainGraph)
                return hasVersion && field.type == protobuf::WireType::Sized;
            if (++count > mostFields || !canPrecedeGraph(field))
                return false;
            hasVersion = hasVersion || field.number == IrVersion;
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Truncated)
            return false;
    }
    return hasVersion && input.bytes->size() <= input.head().size(); // Cut before its graph.
}

class ModelReader {
public:
    ModelReader(const Input& input, CheckpointBuilder& builder)
        : m_builder(builder), m_reader(input.bytes, builder.stopToken()), m_tensors(input, m_reader, builder)
    {
    }

    void read()
    {
        const std::optional<Finding> damage = m_reader.damageIn([this] {
            for (const protobuf::Field& field : m_reader.root())
                readField(field);
        });
        // Nothing marks the end of a model. But operator sets follow the graph, and are required from version 3.
        if (damage || !m_hasGraph || (m_irVersion >= 3 && m_opsets.empty()))
            m_builder.report(damage.value_or(m_reader.cutShort()));
        m_tensors.reportSideFiles();

        m_builder.addProperty("IR version", std::to_string(m_irVersion));
        if (!m_producer.empty())
            m_builder.addProperty("Producer", printable(abridged(m_producer)));
        if (!m_opsets.empty())
            m_builder.addProperty("Operator sets", printable(abridged(join(m_opsets, ", "))));
    }

private:
    void readField(const protobuf::Field& field)
    {
        switch (field.number) {
        case IrVersion: m_irVersion = field.asNumber(); break;
        case ProducerName: m_producer = field.asText(); break;
        case ProducerVersion: m_producer += m_producer.empty() ? "" : " " + field.asText(); break;
        case MainGraph:
            m_hasGraph = true;
            m_graphs.readGraph(field, m_root);
            break;
        case OpsetImport: readOpset(field.asMessage()); break;
        case MetadataProps: readMetadata(field.asMessage()); break;
        case TrainingInfo: readTraining(field.asMessage()); break;
        case Functions: m_graphs.readFunction(field, m_functions); break;
        default: break;
        }
    }

    void readOpset(const protobuf::Message& opset)
    {
        const std::string domain = opset.textAt(1);
        m_opsets.push_back((domain.empty() ? "ai.onnx" : domain) + " " + std::to_string(opset.numberAt(2)));
        limits::nodes.enforce(m_opsets.size());
    }

    void readMetadata(const protobuf::Message& entry)
    {
        m_builder.addValue(m_metadata.id(), Segment::key(entry.textAt(1)), Value::ofText(entry.textAt(2)));
    }

    void readTraining(const protobuf::Message& info)
    {
        LateGroup step(m_training, Segment::index(m_trainingSteps++));
        for (const protobuf::Field& field : info) {
            LateGroup group(step, Segment::key(field.number == 1 ? "initialization" : "algorithm"));
            if (field.number <= 2)
                m_graphs.readGraph(field, group);
        }
    }

    CheckpointBuilder& m_builder;
    protobuf::Reader m_reader;
    TensorMaker m_tensors;
    GraphReader m_graphs{m_reader, m_tensors, m_builder};
    LateGroup m_root{m_builder};
    LateGroup m_functions{m_root, Segment::key("functions")};
    LateGroup m_training{m_root, Segment::key("training_info")};
    LateGroup m_metadata{m_root, Segment::key("__metadata__"), NodeRole::Metadata};
    std::uint64_t m_irVersion = 0;
    std::uint64_t m_trainingSteps = 0;
    std::string m_producer;
    std::vector<std::string> m_opsets;
    bool m_hasGraph = false;
};

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "onnx", .name = "ONNX"});
    ModelReader(input, builder).read();
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "ONNX",
                               .extensions = {".onnx"},
                               .recognises = recognises,
                               .read = read,
                               .edit = copyIfAlone,
                               .namesLieAmongValues = true};
    return row;
}

} // namespace ckpt::onnx
