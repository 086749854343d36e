#include "model/formats/contract/pieces.h"
#include "model/formats/tensorflow/records.h"
#include "model/formats/tensorflow/variable_tree.h"
#include "model/formats/tensorflow/versions.h"

#include <mutex>

namespace ckpt::tensorflow {
namespace {

/// A block that must pass its checksum before it is read. Values that are decoded from it have a storage of their own,
/// which the scan would not connect with the block's.
class CheckedBlock final : public ByteSource {
public:
    explicit CheckedBlock(Storage block) : m_block(std::move(block)) {}

    std::uint64_t size() const override { return m_block.bytes->size(); }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const std::scoped_lock lock(m_mutex);
        m_passes = m_passes || leveldb::passesChecksum(m_block);
        if (!m_passes)
            throw Error(ErrorKind::BadChecksum, "The values lie in a block that fails its CRC-32C checksum.");
        m_block.bytes->read(offset, out);
    }

    Storage m_block;
    mutable std::mutex m_mutex;
    mutable bool m_passes = false;
};

class SliceReader {
public:
    SliceReader(leveldb::Table& table, CheckpointBuilder& builder)
        : m_table(table), m_builder(builder), m_damage(table.damage())
    {
    }

    void read()
    {
        m_builder.addProperty("Version", "1");
        for (const Storage& block : m_table.blocks())
            readBlock(block);
        VariableTree tree(m_builder);
        for (auto& [name, variable] : m_variables)
            tree.add(name, contentOf(variable));
        tree.build();
    }

private:
    struct Variable {
        ElementType type;
        Shape shape;
        std::vector<RankPiece> pieces{};
        std::optional<Value> texts{};
    };

    struct Block {
        StorageId id;
        SharedBytes checked;
        protobuf::Reader reader;
    };

    void readBlock(const Storage& storage)
    {
        enum : std::uint8_t { Meta = 1, Data = 2 };
        Block block = {m_builder.addStorage(storage), std::make_shared<CheckedBlock>(storage),
                       protobuf::Reader(storage.bytes, m_builder.stopToken())};
        const auto survive = [&](const auto& read) {
            std::optional<Finding> damage = block.reader.damageIn(read);
            if (!damage || (damage->code == FindingCode::Truncated && m_table.damage()))
                return;
            m_damage = {FindingCode::Malformed, "The table of entries is damaged."};
            m_builder.report(*m_damage);
        };
        survive([&] {
            m_table.forEachEntry(*storage.bytes, [&](const std::string& key, ByteRange value) {
                const protobuf::Message entry(block.reader, value);
                if (key.empty())
                    survive([&] { readList(entry.messageAt(Meta)); });
                else
                    survive([&] { readSlice(entry.messageAt(Data), block); });
            });
        });
    }

    void readList(const protobuf::Message& list)
    {
        enum : std::uint8_t { Name = 1, TensorShape = 2, Type = 3 };
        list.forEach(1, [&](const protobuf::Field& field) {
            const protobuf::Message meta = field.asMessage();
            m_variables.emplace(meta.textAt(Name), Variable{ElementType::numbered(meta.numberAt(Type)),
                                                            shapeOf(meta.messageAt(TensorShape))});
            limits::nodes.enforce(m_variables.size());
        });
    }

    void readSlice(const protobuf::Message& saved, Block& block)
    {
        enum : std::uint8_t { Name = 1, Box = 2, Values = 3 };
        const auto known = m_variables.find(saved.textAt(Name));
        const std::optional<protobuf::Field> values = saved.find(Values);
        if (known == m_variables.end() || !values)
            throw Error(ErrorKind::Malformed, "A slice belongs to no tensor.");
        Variable& variable = known->second;
        const Slice box = Slice::parse(saved.messageAt(Box));
        const Shape shape = box.shapeWithin(variable.shape);
        const TensorRecord record = TensorRecord::parse(*values);
        if (record.damage)
            return;

        const protobuf::Repeated items = record.itemsOf(variable.type.field);
        const protobuf::Elements elements = variable.type.elements(elementCount(shape));
        if (variable.type.field == Strings && shape == variable.shape) {
            variable.texts = textsOf(block.reader, items, shape);
            m_text.spend(variable.texts->footprint());
        } else if (variable.type.dtype == DType::Unknown || elements.lieVerbatimIn(items)) {
            variable.pieces.push_back(
                {box.start, variable.type.tensorOn(block.id, shape, items.lastPayload.offset).view});
        } else {
            Storage decoded = storageOf(block.checked, items, elements);
            decoded.extent->range.offset += m_builder.draft().storageInfo(block.id).extent->range.offset;
            variable.pieces.push_back({box.start, variable.type.tensorOn(m_builder.addStorage(decoded), shape).view});
        }
        m_pieces.spend(1);
    }

    VariableTree::Content contentOf(Variable& variable)
    {
        if (variable.texts || (!variable.type.isNumeric() && !variable.pieces.empty()))
            return variable.texts.value_or(Value::opaque(variable.type.name));
        if (variable.pieces.size() == 1 && variable.pieces.front().view.shape == variable.shape)
            return m_builder.addTensor({.view = variable.pieces.front().view, .foreignDType = variable.type.name});
        const Finding absent = {FindingCode::MissingShard, "The file lists slices that it does not hold.",
                                "A sharded save has them in its other files. Save it again without sharding."};
        if (variable.pieces.empty() || variable.type.dtype == DType::Unknown)
            return m_builder.addLost(m_damage.value_or(absent), variable.type.dtype, variable.shape);
        return addJoined(
            m_builder, {variable.type.dtype, variable.shape, std::move(variable.pieces), 1, m_damage.value_or(absent)});
    }

    leveldb::Table& m_table;
    CheckpointBuilder& m_builder;
    std::optional<Finding> m_damage;
    std::map<std::string, Variable> m_variables;
    Budget m_pieces{limits::nodes};
    Budget m_text{limits::textBytes};
};

} // namespace

void readSlices(leveldb::Table& table, CheckpointBuilder& builder)
{
    SliceReader(table, builder).read();
}

} // namespace ckpt::tensorflow
