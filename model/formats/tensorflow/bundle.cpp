#include "model/core/text.h"
#include "model/formats/contract/pieces.h"
#include "model/formats/contract/side_files.h"
#include "model/formats/tensorflow/bundle_entry.h"
#include "model/formats/tensorflow/variable_tree.h"
#include "model/formats/tensorflow/versions.h"

#include <fmt/core.h>

#include <set>

namespace ckpt::tensorflow {
namespace {

class BundleReader {
public:
    BundleReader(leveldb::Table& table, const Input& input, CheckpointBuilder& builder)
        : m_table(table),
          m_builder(builder),
          m_files(input, builder, SideFiles::Links::Anywhere),
          m_prefix(fileNameOf(input.path)),
          m_damage(table.damage())
    {
        if (m_prefix.ends_with(".index"))
            m_prefix.resize(m_prefix.rfind('.'));
    }

    void read()
    {
        m_builder.addProperty("Version", "2");
        for (const Storage& block : m_table.blocks())
            readBlock(block);
        for (const auto& [key, located] : m_entries) {
            if (!isKeyOfSlice(key))
                addEntry(key, located);
        }
        m_files.reportFaults();
        m_tree.build();
    }

private:
    struct Located {
        BundleEntry entry;
        Storage storage{};
    };

    std::string fileOf(const BundleEntry& entry) const
    {
        return fmt::format("{}.data-{:05}-of-{:05}", m_prefix, entry.shard, m_shards);
    }

    void noteDamage(Finding damage)
    {
        if (!m_damage)
            m_builder.report(m_damage.emplace(std::move(damage)));
    }

    void readBlock(const Storage& block)
    {
        // Its entries are still read, since the values that they lead to have checksums of their own.
        if (!leveldb::passesChecksum(block)) {
            noteDamage({.code = FindingCode::ChecksumMismatch,
                        .message = "The index fails its CRC-32C checksum, so names, shapes and dtypes may be wrong.",
                        .extent = block.extent});
        }
        protobuf::Reader reader(block.bytes, m_builder.stopToken());
        const auto survive = [&](const auto& read) {
            if (reader.damageIn(read))
                noteDamage({FindingCode::Malformed, "The table of entries is damaged."});
        };
        survive([&] {
            m_table.forEachEntry(*block.bytes, [&](const std::string& key, ByteRange value) {
                survive([&] { readEntry(key, {reader, value}); });
            });
        });
    }

    void readEntry(const std::string& key, const protobuf::Message& message)
    {
        enum : std::uint8_t { ShardCount = 1, Endianness = 2 };
        if (key.empty()) {
            m_shards = message.numberAt(ShardCount);
            m_byteOrder = message.numberAt(Endianness) == 1 ? std::endian::big : std::endian::little;
            return;
        }
        Located located = {BundleEntry::parse(message, m_pieces)};
        if (located.entry.shard >= m_shards)
            throw Error(ErrorKind::Malformed, "An entry lies in a data file that the header does not count.");
        if (located.entry.slices.empty())
            located.storage = m_files.storageAt(fileOf(located.entry), located.entry.range);
        m_entries.emplace(key, std::move(located));
        limits::nodes.enforce(m_entries.size());
    }

    Tensor describe(const Located& located)
    {
        const BundleEntry& entry = located.entry;
        if (entry.type.dtype != DType::Unknown &&
            entry.range.size != elementCount(entry.shape) * sizeOf(entry.type.dtype))
            throw Error(ErrorKind::Malformed, "The number of bytes does not match the shape.");
        Storage storage = located.storage;
        storage.byteOrder = m_byteOrder;
        storage.crc32 = entry.checksum;
        storage.crcKind = CrcKind::Castagnoli;
        return entry.type.tensorOn(m_files.add(fileOf(entry), std::move(storage)), entry.shape);
    }

    TensorId addSliced(const std::string& key, const BundleEntry& whole)
    {
        SplitTensor split = {whole.type.dtype, whole.shape};
        std::set<std::uint64_t> shards;
        for (const Slice& slice : whole.slices) {
            m_keyBytes.spend(key.size());
            const auto found = m_entries.find(keyOfSlice(key, slice));
            if (found == m_entries.end()) {
                split.causeOfHole = m_damage.value_or(Finding{FindingCode::Malformed, "The index lacks a slice."});
                continue;
            }
            const Located& piece = found->second;
            if (piece.entry.shape != slice.shapeWithin(whole.shape) || !piece.entry.slices.empty())
                throw Error(ErrorKind::Malformed, "A slice does not have the shape that its tensor gives it.");
            if (!piece.storage.isWhole())
                split.causeOfHole = m_files.faultOf(fileOf(piece.entry));
            split.pieces.push_back({slice.start, describe(piece).view, static_cast<std::uint32_t>(piece.entry.shard)});
            shards.insert(piece.entry.shard);
        }
        if (whole.type.dtype == DType::Unknown && !split.pieces.empty())
            return m_builder.addTensor(whole.type.tensorOn(split.pieces.front().view.storage, whole.shape));
        split.rankCount = std::max(static_cast<std::uint32_t>(shards.size()), 1U);
        return addJoined(m_builder, std::move(split));
    }

    /// One that is lost is left out, since it is no tensor. The finding about its file stands for it.
    void addPlainValue(const std::string& key, const Located& located)
    {
        const BundleEntry& entry = located.entry;
        if (entry.type.field != Strings || !entry.slices.empty()) {
            m_tree.add(key, Value::opaque(entry.type.name));
        } else if (located.storage.isWhole()) {
            const SharedBytes& bytes = located.storage.bytes;
            const std::uint64_t start = checkTexts(entry, *bytes, m_builder.stopToken());
            if (key == objectGraphKey) {
                protobuf::Reader graph(slice(bytes, {start, bytes->size()}), m_builder.stopToken());
                m_tree.readObjectGraph(graph.root());
                return;
            }
            Value texts = textsOf(entry, *bytes, start);
            m_text.spend(texts.footprint());
            m_tree.add(key, std::move(texts));
        }
    }

    void addEntry(const std::string& key, const Located& located)
    {
        const BundleEntry& entry = located.entry;
        try {
            if (!entry.type.isNumeric())
                addPlainValue(key, located);
            else
                m_tree.add(key, entry.slices.empty() ? m_builder.addTensor(describe(located)) : addSliced(key, entry));
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            Finding damage = Finding::from(error);
            damage.extent = located.storage.extent;
            if (entry.type.isNumeric()) {
                m_tree.add(key, m_builder.addLost(std::move(damage), entry.type.dtype, entry.shape));
            } else {
                damage.message.insert(0, printable(key) + ": ");
                m_builder.report(std::move(damage));
            }
        }
    }

    leveldb::Table& m_table;
    CheckpointBuilder& m_builder;
    SideFiles m_files;
    VariableTree m_tree{m_builder};
    std::string m_prefix;
    std::optional<Finding> m_damage; ///< The first that the index has.
    std::uint64_t m_shards = 0;
    std::endian m_byteOrder = std::endian::little;
    std::map<std::string, Located> m_entries;
    Budget m_pieces{limits::nodes};
    Budget m_keyBytes{limits::textBytes};
    Budget m_text{limits::textBytes};
};

} // namespace

void readBundle(leveldb::Table& table, const Input& input, CheckpointBuilder& builder)
{
    BundleReader(table, input, builder).read();
}

} // namespace ckpt::tensorflow
