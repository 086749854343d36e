#include "model/codecs/pickle/census.h"

#include "model/codecs/pickle/number_list.h"
#include "model/codecs/pickle/opcodes.h"
#include "model/codecs/pickle/require.h"
#include "model/io/cursor.h"

#include <utility>

namespace ckpt::pickle {
namespace {

/// What an object on the stack has put into the tree so far.
struct Count {
    std::uint64_t entries = 0;
    std::uint64_t values = 0;
    std::uint64_t foldedItems = 0; ///< They become entries too, if an item that is not plain follows.
    bool isPlain = true;

    void add(const Count& item)
    {
        isPlain = isPlain && item.isPlain;
        values += item.values;
        entries += item.entries + (isPlain ? 0 : std::exchange(foldedItems, 0) + 1);
        foldedItems += isPlain ? 1 : 0;
    }
};

constexpr Count oneValue = {.values = 1};
constexpr Count unknown = {};

/// Runs a pickle with counts in place of its objects.
class Census {
public:
    Census(const ByteSource& source, std::uint64_t offset, const std::stop_token& stop)
        : m_cursor(source, offset), m_stop(stop)
    {
    }

    Totals take()
    {
        try {
            for (std::uint64_t opcodes = 0; follow(m_cursor.read<Opcode>()); ++opcodes) {
                if (opcodes % 4096 == 0) {
                    throwIfCancelled(m_stop);
                    limits::objects.enforce(m_totals.objects);
                    require(m_stack.size() + m_marks.size() <= limits::nodes.most, "it is too deep to count");
                }
            }
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
        }
        limits::objects.enforce(m_totals.objects);
        return m_totals;
    }

private:
    /// False at the end, and at the opcodes that only old or unusual picklers write, which are left to the reader.
    bool follow(Opcode opcode)
    {
        using enum Opcode;
        switch (opcode) {
        case None:
        case NewTrue:
        case NewFalse: make(oneValue); break;
        case BinInt1: pushInteger(m_cursor.read<std::uint8_t>()); break;
        case BinInt2: pushInteger(m_cursor.read<std::uint16_t>()); break;
        case BinInt: pushInteger(m_cursor.read<std::uint32_t>()); break;
        case BinFloat: makeLiteral(sizeof(double)); break;
        case ShortBinString:
        case ShortBinUnicode:
        case ShortBinBytes: makeLiteral(m_cursor.read<std::uint8_t>()); break;
        case BinString:
        case BinUnicode:
        case BinBytes: makeLiteral(m_cursor.read<std::uint32_t>()); break;
        case BinUnicode8:
        case BinBytes8:
        case ByteArray8: makeLiteral(m_cursor.read<std::uint64_t>()); break;
        case Long1: pushKnown(m_cursor.read<std::uint8_t>()); break;
        case BinGet: pushKnown(1); break;
        case LongBinGet: pushKnown(4); break;
        case Global: pushGlobal(); break;
        case StackGlobal: pop(1); break;
        case EmptyList:
            NumberList::Layout::read(m_cursor, m_stop); // Its numbers become no objects, so they are stepped over.
            [[fallthrough]];
        case EmptyTuple:
        case EmptySet: make(unknown); break;
        case EmptyDict: make({.isPlain = false}); break;
        case Tuple1: makeTuple(1); break;
        case Tuple2: makeTuple(2); break;
        case Tuple3: makeTuple(3); break;
        case Tuple:
        case FrozenSet: makeTuple(popMark()); break;
        case BinPersId: makeCall(1); break;
        case Reduce:
        case NewObj: makeCall(2); break;
        case NewObjEx: makeCall(3); break;
        case Append: addItems(1); break;
        case Appends:
        case AddItems: addItems(popMark()); break;
        case SetItem: addEntries(2); break;
        case SetItems: addEntries(popMark()); break;
        case Build: m_totals.objects += pop(1); break;
        case Memoize: memoize(0); break;
        case BinPut: memoize(1); break;
        case LongBinPut: memoize(4); break;
        case Pop: pop(1); break;
        case Proto: m_cursor.skip(1); break;
        case Frame: m_cursor.skip(8); break;
        case Mark: m_marks.push_back(m_stack.size()); break;
        case Stop: finish(); return false;
        default: return false;
        }
        return true;
    }

    /// The last `count` on the stack.
    std::span<Count> top(std::size_t count)
    {
        require(count <= m_stack.size(), "an opcode has too little to work on");
        return std::span(m_stack).last(count);
    }

    std::size_t pop(std::size_t count)
    {
        m_stack.resize(m_stack.size() - top(count).size());
        return count;
    }

    /// The number of objects above the mark, which stay on the stack.
    std::size_t popMark()
    {
        require(!m_marks.empty() && m_marks.back() <= m_stack.size(), "a sequence ends that never began");
        const std::size_t above = m_stack.size() - m_marks.back();
        m_marks.pop_back();
        return above;
    }

    void make(const Count& count)
    {
        ++m_totals.objects;
        m_stack.push_back(count);
    }

    void makeLiteral(std::uint64_t size)
    {
        m_cursor.skip(size);
        make(oneValue);
    }

    void makeTuple(std::size_t size)
    {
        Count tuple;
        for (const Count& item : top(size))
            tuple.add(item);
        m_totals.objects += pop(size);
        make(tuple);
    }

    void makeCall(std::size_t parts)
    {
        m_totals.objects += pop(parts);
        make(unknown);
    }

    void addItems(std::size_t count)
    {
        const std::span<Count> objects = top(count + 1);
        for (const Count& item : objects.subspan(1))
            objects.front().add(item);
        m_totals.objects += pop(count);
    }

    void addEntries(std::size_t count)
    {
        const std::span<Count> objects = top(count + 1);
        objects.front().isPlain = false;
        for (std::size_t value = 2; value < objects.size(); value += 2)
            objects.front().add(objects[value]);
        m_totals.objects += pop(count) / 2;
    }

    /// For an object that the graph may have already.
    void pushKnown(std::uint64_t operandSize)
    {
        m_cursor.skip(operandSize);
        m_stack.push_back(unknown);
    }

    void pushGlobal()
    {
        m_cursor.readUntil('\n');
        m_cursor.readUntil('\n');
        m_stack.push_back(unknown);
    }

    void pushInteger(std::uint64_t bits)
    {
        m_totals.objects += bits > UINT8_MAX ? 1 : 0; // The graph shares the small ones.
        m_stack.push_back(oneValue);
    }

    void memoize(std::uint64_t operandSize)
    {
        m_cursor.skip(operandSize);
        ++m_totals.objects;
    }

    void finish()
    {
        const Count root = top(1).front();
        m_totals.tree.addEntries(root.entries);
        m_totals.tree.addValues(root.values);
    }

    Cursor m_cursor;
    const std::stop_token& m_stop;
    std::vector<Count> m_stack;
    std::vector<std::size_t> m_marks;
    Totals m_totals;
};

} // namespace

Totals takeCensus(const ByteSource& source, std::uint64_t offset, const std::stop_token& stop)
{
    return Census(source, offset, stop).take();
}

} // namespace ckpt::pickle
