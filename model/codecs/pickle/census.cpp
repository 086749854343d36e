#include "model/codecs/pickle/census.h"

#include "model/codecs/pickle/opcodes.h"
#include "model/core/limits.h"
#include "model/io/cursor.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::pickle {
namespace {

/// Follows the height of the stack, which tells how many items a container takes, and nothing of what is on it.
class Census {
public:
    Census(const ByteSource& source, std::uint64_t offset) : m_cursor(source, offset) {}

    std::uint64_t take(const std::stop_token& stop)
    {
        try {
            for (std::uint64_t opcodes = 0; follow(m_cursor.read<Opcode>()); ++opcodes) {
                if (opcodes % 4096 == 0) {
                    throwIfCancelled(stop);
                    limits::objects.enforce(m_count);
                }
            }
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
        }
        limits::objects.enforce(m_count);
        return m_count;
    }

private:
    /// False at the end, and at the opcodes that only old or unusual picklers write, which are left to the reader.
    bool follow(Opcode opcode)
    {
        using enum Opcode;
        switch (opcode) {
        case None:
        case NewTrue:
        case NewFalse:
        case EmptyTuple:
        case EmptyList:
        case EmptySet:
        case EmptyDict: make(0); break;
        case BinInt2: pushInteger(m_cursor.read<std::uint16_t>()); break;
        case BinInt: pushInteger(m_cursor.read<std::uint32_t>()); break;
        case BinFloat: makeFrom(sizeof(double)); break;
        case ShortBinString:
        case ShortBinUnicode:
        case ShortBinBytes: makeFrom(m_cursor.read<std::uint8_t>()); break;
        case BinString:
        case BinUnicode:
        case BinBytes: makeFrom(m_cursor.read<std::uint32_t>()); break;
        case BinUnicode8:
        case BinBytes8:
        case ByteArray8: makeFrom(m_cursor.read<std::uint64_t>()); break;
        case Long1: pushKnown(m_cursor.read<std::uint8_t>()); break;
        case BinInt1:
        case BinGet: pushKnown(1); break;
        case LongBinGet: pushKnown(4); break;
        case Global:
            m_cursor.readUntil('\n');
            m_cursor.readUntil('\n');
            ++m_height;
            break;
        case StackGlobal: drop(1); break;
        case Tuple1:
        case BinPersId: make(1); break;
        case Tuple2:
        case Reduce:
        case NewObj: make(2); break;
        case Tuple3:
        case NewObjEx: make(3); break;
        case Tuple:
        case FrozenSet: make(popMark()); break;
        case Append:
        case Build: m_count += drop(1); break;
        case SetItem: m_count += drop(2) / 2; break;
        case Appends:
        case AddItems: m_count += drop(popMark()); break;
        case SetItems: m_count += drop(popMark()) / 2; break;
        case Memoize: memoize(0); break;
        case BinPut: memoize(1); break;
        case LongBinPut: memoize(4); break;
        case Pop: drop(1); break;
        case Proto: m_cursor.skip(1); break;
        case Frame: m_cursor.skip(8); break;
        case Mark: m_marks.push_back(m_height); return m_marks.size() <= limits::nesting.most;
        default: return false;
        }
        return true;
    }

    std::uint64_t drop(std::uint64_t count)
    {
        count = std::min(count, m_height);
        m_height -= count;
        return count;
    }

    /// The number of objects above the mark, which stay on the stack.
    std::uint64_t popMark()
    {
        if (m_marks.empty())
            return 0;
        const std::uint64_t above = m_height - std::min(m_marks.back(), m_height);
        m_marks.pop_back();
        return above;
    }

    void make(std::uint64_t parts)
    {
        m_count += 1 + drop(parts);
        ++m_height;
    }

    void makeFrom(std::uint64_t operandSize)
    {
        m_cursor.skip(operandSize);
        make(0);
    }

    /// For an object that the graph may have already.
    void pushKnown(std::uint64_t operandSize)
    {
        m_cursor.skip(operandSize);
        ++m_height;
    }

    void pushInteger(std::uint64_t bits)
    {
        m_count += bits > UINT8_MAX ? 1 : 0; // The graph shares the small ones.
        ++m_height;
    }

    void memoize(std::uint64_t operandSize)
    {
        m_cursor.skip(operandSize);
        ++m_count;
    }

    Cursor m_cursor;
    std::vector<std::uint64_t> m_marks;
    std::uint64_t m_height = 0;
    std::uint64_t m_count = 0;
};

} // namespace

std::uint64_t takeCensus(const ByteSource& source, std::uint64_t offset, const std::stop_token& stop)
{
    return Census(source, offset).take(stop);
}

} // namespace ckpt::pickle
