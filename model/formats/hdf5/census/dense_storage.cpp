#include "model/formats/hdf5/census/indexes.h"

#include <algorithm>

namespace ckpt::hdf5::census {
namespace {

/// A version 2 B-tree. Its inner nodes hold records too.
class Tree {
public:
    enum class Type : std::uint8_t { HugeObjects = 1, LinkNames = 5, AttributeNames = 8 };

    Tree(Records& records, std::uint64_t address) : m_records(records)
    {
        Cursor header(records.readSigned(address, "BTHD", 14 + records.addressSize()));
        header.skip(1);
        m_type = header.read<Type>();
        const auto nodeSize = header.read<std::uint32_t>();
        m_recordSize = header.read<std::uint16_t>();
        const auto depth = header.read<std::uint16_t>();
        header.skip(2); // When to split and merge.
        if (const std::optional<std::uint64_t> root = records.readAddress(header))
            m_pending.push_back({*root, header.read<std::uint16_t>(), depth});
        requireValid(m_recordSize > 0 && nodeSize > framingSize && depth < 64);
        measureLevels(nodeSize - framingSize, depth);
    }

    Type type() const { return m_type; }

    /// `visit` must not read from the file.
    template <typename Visit>
    void forEachRecord(Visit visit)
    {
        while (!m_pending.empty()) {
            const Node node = m_pending.back();
            m_pending.pop_back();
            const Level& level = m_levels[node.depth];
            requireValid(node.count <= level.mostRecords && m_records.isFirstVisit(node.address));
            const std::uint64_t size = node.count * m_recordSize + (node.count + 1) * level.pointerSize;
            Cursor cursor(m_records.readSigned(node.address, node.depth > 0 ? "BTIN" : "BTLF", 2 + size).subspan(2));
            for (std::uint64_t i = 0; i < node.count; ++i)
                visit(cursor.take(m_recordSize));
            while (!cursor.atEnd()) {
                Cursor pointer(cursor.take(level.pointerSize));
                const std::uint64_t child = pointer.readUnsigned(m_records.addressSize());
                m_pending.push_back({child, pointer.readUnsigned(m_countSize), node.depth - 1});
            }
        }
    }

private:
    static constexpr std::uint64_t framingSize = 10; ///< A node's signature, version, type and checksum.

    struct Node {
        std::uint64_t address;
        std::uint64_t count;
        std::size_t depth;
    };

    struct Level {
        std::uint64_t mostRecords;
        std::uint64_t pointerSize;
    };

    static std::size_t bytesToHold(std::uint64_t number) { return (std::bit_width(number | 1) + 7) / 8; }

    /// A pointer counts the records in its child and in all below that, each in as few bytes as full nodes would need.
    void measureLevels(std::uint64_t room, std::size_t depth)
    {
        std::uint64_t mostBelow = room / m_recordSize;
        m_countSize = bytesToHold(mostBelow);
        m_levels.push_back({mostBelow, 0});
        while (m_levels.size() <= depth) {
            const std::uint64_t totalSize = m_levels.size() > 1 ? bytesToHold(mostBelow) : 0;
            const std::uint64_t pointerSize = m_records.addressSize() + m_countSize + totalSize;
            requireValid(pointerSize < room);
            const std::uint64_t most = (room - pointerSize) / (m_recordSize + pointerSize);
            m_levels.push_back({most, pointerSize});
            mostBelow = checkedAdd(checkedMultiply(most + 1, mostBelow), most);
        }
    }

    Records& m_records;
    Type m_type{};
    std::uint64_t m_recordSize = 0;
    std::size_t m_countSize = 0;
    std::vector<Level> m_levels;
    std::vector<Node> m_pending;
};

/// A fractal heap: a table of blocks whose size doubles from row to row, in which a large block is a table again.
class Heap {
public:
    Heap(Records& records, std::uint64_t address) : m_records(records)
    {
        const std::size_t length = records.lengthSize();
        Cursor header(records.readSigned(address, "FRHP", 18 + 12 * length + 3 * records.addressSize()));
        header.skip(1);
        m_idSize = header.read<std::uint16_t>();
        const bool isFiltered = header.read<std::uint16_t>() > 0;
        header.skip(5 + length);
        m_hugeObjects = records.readAddress(header);
        header.skip(9 * length + records.addressSize()); // Statistics, and free space.
        m_width = header.read<std::uint16_t>();
        m_smallestBlock = header.readUnsigned(length);
        m_largestBlock = header.readUnsigned(length);
        m_offsetSize = (header.read<std::uint16_t>() + 7U) / 8;
        header.skip(2);
        m_root = header.readUnsigned(records.addressSize());
        m_rootIsTable = header.read<std::uint16_t>() > 0;
        requireValid(!isFiltered && checkedMultiply(m_width, m_smallestBlock) > 0 && m_smallestBlock <= m_largestBlock);
    }

    /// The tree of the objects that are too large for a block.
    std::optional<std::uint64_t> hugeObjects() const { return m_hugeObjects; }

    /// The place in the heap that the identifier at the cursor names, if the object is in a block.
    std::optional<ByteRange> readPlace(Cursor& cursor) const
    {
        Cursor id(cursor.take(m_idSize));
        if (id.read<std::uint8_t>() != 0)
            return std::nullopt;
        const std::uint64_t offset = id.readUnsigned(m_offsetSize);
        return ByteRange{offset, id.readUnsigned(id.remaining())};
    }

    std::uint64_t addressOf(std::uint64_t offset)
    {
        const std::size_t addressSize = m_records.addressSize();
        std::uint64_t block = m_root;
        for (bool isTable = m_rootIsTable; isTable;) {
            const std::uint64_t row = std::bit_width(offset / (m_width * m_smallestBlock));
            const std::uint64_t blockSize = row == 0 ? m_smallestBlock : m_smallestBlock << (row - 1);
            const std::uint64_t entry = row * m_width + offset / blockSize % m_width;
            const std::uint64_t prefixSize = 5 + addressSize + m_offsetSize;
            block = Cursor(m_records.read(checkedAdd(block, prefixSize + entry * addressSize), addressSize))
                        .readUnsigned(addressSize);
            offset %= blockSize;
            isTable = blockSize > m_largestBlock;
        }
        return checkedAdd(block, offset);
    }

private:
    Records& m_records;
    std::optional<std::uint64_t> m_hugeObjects;
    std::size_t m_idSize = 0;
    std::size_t m_offsetSize = 0;
    std::uint64_t m_width = 0;
    std::uint64_t m_smallestBlock = 0;
    std::uint64_t m_largestBlock = 0;
    std::uint64_t m_root = 0;
    bool m_rootIsTable = false;
};

} // namespace

std::vector<ByteRange> denseMessages(Records& records, std::uint64_t heap, std::uint64_t names, Tally& tally)
{
    Heap objects(records, heap);
    Tree index(records, names);
    std::vector<ByteRange> messages;
    index.forEachRecord([&](ByteSpan record) {
        tally.addEntries(1);
        Cursor cursor(record);
        cursor.skip(index.type() == Tree::Type::LinkNames ? 4 : 0); // The hash of the name.
        if (const std::optional<ByteRange> place = objects.readPlace(cursor))
            messages.push_back(*place);
    });
    std::ranges::sort(messages, {}, &ByteRange::offset); // They came in the order of their hashes.
    for (ByteRange& message : messages)
        message.offset = objects.addressOf(message.offset);

    if (const std::optional<std::uint64_t> huge = objects.hugeObjects()) {
        Tree(records, *huge).forEachRecord([&](ByteSpan record) {
            Cursor cursor(record);
            const std::uint64_t address = cursor.readUnsigned(records.addressSize());
            messages.push_back({address, cursor.readUnsigned(records.lengthSize())});
        });
    }
    return messages;
}

} // namespace ckpt::hdf5::census
