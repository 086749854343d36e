#include "model/formats/tflite/tflite_format.h"

#include "model/core/text.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/tflite/fields.h"
#include "model/formats/tflite/weights.h"
#include "model/io/checked.h"

#include <unordered_set>

namespace ckpt::tflite {
namespace {

/// A FlatBuffer is padded to a multiple of this.
constexpr std::uint64_t wordSize = 4;

/// The converter does not keep names distinct, and can strip them.
class DistinctNames {
public:
    Segment operator()(std::string name, std::string_view kind, std::size_t index)
    {
        const Segment::Kind origin = name.empty() ? Segment::Kind::Invented : Segment::Kind::Key;
        if (name.empty())
            name = std::string(kind) + "_" + std::to_string(index);
        while (!m_taken.insert(name).second)
            name += "_" + std::to_string(index);
        return {origin, std::move(name)};
    }

private:
    std::unordered_set<std::string> m_taken;
};

class ModelReader {
public:
    ModelReader(const SharedBytes& file, CheckpointBuilder& builder)
        : m_file(file), m_builder(builder), m_flat(*file, builder.stopToken())
    {
    }

    void read()
    {
        attempt([&] { readModel(m_flat.root()); });
        const std::uint64_t size = std::max((m_flat.reach() + wordSize - 1) / wordSize * wordSize, m_outsideReach);
        if (size > m_file->size())
            m_builder.report(Finding::cutShort(size, m_file->size()));
    }

private:
    /// Damage costs one table. A cut is reported at the end, when it is known how far the model reaches.
    bool attempt(const auto& step)
    {
        try {
            step();
            return true;
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            if (error.kind() != ErrorKind::Truncated)
                m_builder.report(Finding::from(error));
            return false;
        }
    }

    void readModel(const Table& model)
    {
        m_builder.addProperty("Version", std::to_string(model.number<std::uint32_t>(ModelField::Version)));
        attempt([&] {
            if (const std::string description = model.text(ModelField::Description); !description.empty())
                m_builder.addProperty("Description", printable(abridged(description)));
        });
        for (const std::uint64_t position : model.tables(ModelField::Buffers))
            attempt([&, &buffer = m_buffers.emplace_back()] { buffer = bufferAt(position); });
        m_isExplained.resize(m_buffers.size());
        Weights weights(m_file, m_flat, m_buffers, m_builder);

        m_hasAllTensors = attempt([&] { readSubgraphs(model, weights); }) && m_hasAllTensors;
        attempt([&] { readMetadata(model); });
        attempt([&] {
            for (const std::uint64_t position : model.tables(ModelField::OperatorCodes))
                m_flat.tableAt(position).text(OperatorCodeField::CustomName);
        });
        if (!m_hasAllTensors)
            salvageBuffers(weights);
    }

    ByteRange bufferAt(std::uint64_t position)
    {
        std::optional<Table> table;
        if (!attempt([&] { table = m_flat.tableAt(position); })) {
            // A cut takes the list of fields that all buffers share. Values follow their table at once.
            const bool hasValues = m_flat.numberAt<std::uint32_t>(position + wordSize) == wordSize;
            const std::uint64_t start = position + 3 * wordSize;
            return hasValues ? ByteRange{start, m_flat.numberAt<std::uint32_t>(start - wordSize)} : ByteRange();
        }
        const ByteRange outside = outsideRangeOf(*table, BufferField::Offset, BufferField::Size);
        return outside.size > 0 ? outside : table->vector(BufferField::Data, 1);
    }

    /// A FlatBuffer ends at 2 GiB, so a large model keeps its values after it. An offset of 1 stands for none.
    ByteRange outsideRangeOf(const Table& table, auto offsetField, auto sizeField)
    {
        const ByteRange range = {table.number<std::uint64_t>(offsetField), table.number<std::uint64_t>(sizeField)};
        if (range.offset <= 1)
            return {};
        m_outsideReach = std::max(m_outsideReach, checkedAdd(range.offset, range.size));
        return range;
    }

    void readSubgraphs(const Table& model, Weights& weights)
    {
        const std::vector<std::uint64_t> subgraphs = model.tables(ModelField::Subgraphs);
        DistinctNames nameFor;
        for (std::size_t i = 0; i < subgraphs.size(); ++i) {
            const bool isRead = attempt([&] {
                const Table subgraph = m_flat.tableAt(subgraphs[i]);
                Segment name = nameFor(subgraph.text(SubgraphField::Name), "subgraph", i);
                const NodeId group = subgraphs.size() == 1
                                         ? rootNode
                                         : m_builder.addGroup(rootNode, std::move(name), GroupKind::Dictionary);
                readTensors(subgraph.tables(SubgraphField::Tensors), group, weights);
                attempt([&] { checkOperators(subgraph); });
            });
            m_hasAllTensors = m_hasAllTensors && isRead;
        }
    }

    void readTensors(std::span<const std::uint64_t> tensors, NodeId group, Weights& weights)
    {
        DistinctNames nameFor;
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            const bool isRead = attempt([&] {
                const Table tensor = m_flat.tableAt(tensors[i]);
                std::string name = tensor.text(TensorField::Name);
                const ByteRange values = weights.valuesOf(tensor);
                if (values.size == 0 && tensor.number<std::uint32_t>(TensorField::ExternalBuffer) == 0) {
                    checkActivation(tensor);
                    return;
                }
                if (holdsStrings(tensor))
                    m_builder.addValue(group, nameFor(std::move(name), "tensor", i), stringsIn(values));
                else
                    m_builder.addName(group, nameFor(std::move(name), "tensor", i), weights.add(tensor, tensors));
                explain(tensor.number<std::uint32_t>(TensorField::Buffer));
            });
            m_hasAllTensors = m_hasAllTensors && isRead;
        }
    }

    /// Their count, the offset of each and of their end, and then the text.
    Value stringsIn(ByteRange range)
    {
        const ByteSpan bytes = m_flat.take(range);
        std::vector<Value> strings;
        try {
            Cursor cursor(bytes);
            const auto count = cursor.read<std::uint32_t>();
            limits::nodes.enforce(count);
            Cursor text(bytes);
            text.seek(cursor.read<std::uint32_t>());
            while (strings.size() < count)
                strings.push_back(Value::ofText(text.readText(cursor.read<std::uint32_t>() - text.position())));
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            throw Error(ErrorKind::Malformed, "The strings of a tensor do not fit their buffer.");
        }
        return Value::ofList(std::move(strings));
    }

    // The rest of a graph is not shown. It is visited because the file records no size, and may end in it.
    static void checkActivation(const Table& tensor)
    {
        tensor.vector(TensorField::Shape, sizeof(std::int32_t));
        if (const std::optional<Table> quantization = tensor.table(TensorField::Quantization)) {
            quantization->vector(QuantizationField::Scales, sizeof(float));
            quantization->vector(QuantizationField::ZeroPoints, sizeof(std::int64_t));
        }
    }

    void checkOperators(const Table& subgraph)
    {
        for (const std::uint64_t position : subgraph.tables(SubgraphField::Operators)) {
            const Table step = m_flat.tableAt(position);
            step.vector(OperatorField::Inputs, sizeof(std::int32_t));
            step.vector(OperatorField::Outputs, sizeof(std::int32_t));
            step.vector(OperatorField::CustomOptions, 1);
            step.table(OperatorField::Options);
            outsideRangeOf(step, OperatorField::OptionsOffset, OperatorField::OptionsSize);
        }
    }

    void readMetadata(const Table& model)
    {
        for (const std::uint64_t position : model.tables(ModelField::Metadata)) {
            const Table entry = m_flat.tableAt(position);
            const auto buffer = entry.number<std::uint32_t>(MetadataField::Buffer);
            if (!explain(buffer) || entry.text(MetadataField::Name) != "min_runtime_version" || m_hasRuntimeVersion)
                continue;
            const std::string_view version = asText(m_flat.take(m_buffers[buffer].value_or(ByteRange())));
            m_builder.addProperty("Least runtime version", printable(abridged(version.substr(0, version.find('\0')))));
            m_hasRuntimeVersion = true;
        }
    }

    /// False if there is no such buffer.
    bool explain(std::uint32_t buffer)
    {
        if (buffer < m_isExplained.size())
            m_isExplained[buffer] = true;
        return buffer < m_isExplained.size();
    }

    /// The converter writes the values first, and their names, types and shapes last.
    void salvageBuffers(Weights& weights)
    {
        for (std::size_t i = 0; i < m_buffers.size(); ++i) {
            if (m_isExplained[i] || !m_buffers[i] || m_buffers[i]->size == 0)
                continue;
            m_builder.addName(rootNode, {Segment::Kind::Invented, "bytes_of_buffer_" + std::to_string(i)},
                              weights.addBytes(*m_buffers[i]));
        }
    }

    SharedBytes m_file;
    CheckpointBuilder& m_builder;
    FlatFile m_flat;
    std::vector<std::optional<ByteRange>> m_buffers;
    std::vector<bool> m_isExplained; ///< For each buffer: whether a tensor or some metadata is known to own it.
    std::uint64_t m_outsideReach = 0;
    bool m_hasAllTensors = true;
    bool m_hasRuntimeVersion = false;
};

bool recognises(const Input& input)
{
    return input.head().size() >= 2 * wordSize && input.head().substr(wordSize).starts_with("TFL3");
}

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "tflite", .name = "TensorFlow Lite"});
    ModelReader(input.bytes, builder).read();
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "TensorFlow Lite",
                               .extensions = {".tflite"},
                               .recognises = recognises,
                               .read = read,
                               .edit = copyIfUnchanged,
                               .namesLieAmongValues = true};
    return row;
}

} // namespace ckpt::tflite
