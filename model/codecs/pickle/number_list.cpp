#include "model/codecs/pickle/number_list.h"

#include "model/codecs/pickle/opcodes.h"
#include "model/codecs/pickle/splice.h"
#include "model/core/limits.h"
#include "model/io/error.h"

#include <algorithm>
#include <utility>

namespace ckpt::pickle {
namespace {

constexpr std::uint64_t numbersPerSeekPoint = 1024;

struct Number {
    DType dtype = DType::Unknown;
    std::int64_t bits = 0; ///< Of a float too.
};

/// The dtype is unknown for an opcode that is no number, and its operand is then not read.
Number readNumber(Opcode opcode, Cursor& cursor)
{
    using enum Opcode;
    switch (opcode) {
    case BinFloat:
        return {DType::Float64, std::bit_cast<std::int64_t>(__builtin_bswap64(cursor.read<std::uint64_t>()))};
    case BinInt1: return {DType::Int64, cursor.read<std::uint8_t>()};
    case BinInt2: return {DType::Int64, cursor.read<std::uint16_t>()};
    case BinInt: return {DType::Int64, cursor.read<std::int32_t>()};
    case NewTrue: return {DType::Bool, 1};
    case NewFalse: return {DType::Bool, 0};
    case Long1:
        if (const std::uint64_t size = cursor.read<std::uint8_t>(); size <= sizeof(std::int64_t))
            return {DType::Int64, signExtended(cursor.readUnsigned(size), size)};
        return {};
    default: return {};
    }
}

/// Steps over the operand of a frame or of a memo's entry. False for any other opcode.
bool skipBookkeeping(Opcode opcode, Cursor& cursor)
{
    using enum Opcode;
    switch (opcode) {
    case Frame: cursor.skip(8); return true;
    case LongBinPut: cursor.skip(4); return true;
    case BinPut: cursor.skip(1); return true;
    default: return opcode == Memoize;
    }
}

/// Follows what a pickler writes for a list: its place in the memo, then batches of items, where a batch is
/// MARK items APPENDS, or item APPEND.
class ListParser {
public:
    ListParser(Cursor& cursor, const std::stop_token& stop) : m_cursor(cursor), m_stop(stop) {}

    std::optional<NumberList::Layout> run() &&
    {
        const std::uint64_t start = m_cursor.position();
        bool isRegular = false;
        try {
            isRegular = readList(0);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Truncated)
                throw;
            m_layout.promisedEnd = std::max(m_frameEnd, sourceSize() + 1);
            isRegular = true;
        }
        if (!isRegular || m_tally.numbers < NumberList::fewestNumbers) {
            m_cursor.seek(start);
            return std::nullopt;
        }
        m_layout.range = {start, m_cursor.position() - start};
        m_layout.dtype = m_tally.dtype;
        m_layout.opcodes = m_tally.opcodes;
        m_layout.memoCount = m_tally.memoCount;
        return std::move(m_layout);
    }

private:
    /// What has to be taken back when a batch turns out not to be one.
    struct Tally {
        std::uint64_t numbers = 0;
        std::uint64_t memoCount = 0;
        DType dtype = DType::Unknown;
        bool fitsFloat = true;
        std::bitset<256> opcodes;
    };

    std::uint64_t sourceSize() const { return m_cursor.position() + m_cursor.remaining(); }

    Opcode peek()
    {
        while (load<Opcode>(m_cursor.peek(1)) == Opcode::Frame) {
            const auto size = load<std::uint64_t>(m_cursor.peek(9), 1);
            if (size > gibibyte) // It is damaged, which the unpickler will say.
                break;
            m_frameEnd = m_cursor.skip(9).end() + size;
        }
        return load<Opcode>(m_cursor.peek(1));
    }

    Opcode take()
    {
        const auto opcode = m_cursor.read<Opcode>();
        m_tally.opcodes[static_cast<std::size_t>(opcode)] = true;
        return opcode;
    }

    bool accept(Opcode opcode) { return peek() == opcode && take() == opcode; }

    /// `shape` is empty until the first number shows how deep the lists are, and 0 where no list has ended yet.
    bool readList(std::size_t axis)
    {
        if (axis == limits::rank.most || !readMemoEntry(axis))
            return false;
        Shape& shape = m_layout.shape;
        const std::uint64_t expected = axis < shape.size() ? shape[axis] : 0;
        std::uint64_t length = 0;
        // Only after a full batch can another follow. What else follows belongs to the object around the list.
        for (std::uint64_t count = batchSize; count == batchSize && (expected == 0 || length < expected);) {
            count = readBatch(axis);
            length += count;
        }
        if (length == 0 || (expected != 0 && length != expected))
            return false;
        shape[axis] = length;
        return true;
    }

    bool readMemoEntry(std::size_t axis)
    {
        std::optional<std::uint64_t> index;
        if (accept(Opcode::BinPut))
            index = m_cursor.read<std::uint8_t>();
        else if (accept(Opcode::LongBinPut))
            index = m_cursor.read<std::uint32_t>();
        else if (!accept(Opcode::Memoize))
            return true;

        std::optional<std::uint64_t>& first = m_layout.firstMemoIndex;
        if (axis == 0)
            first = index;
        const std::uint64_t earlier = m_tally.memoCount++;
        return (axis == 0 || earlier > 0) && index == (first ? std::optional(*first + earlier) : std::nullopt);
    }

    /// The number of items, or 0 with nothing read.
    std::uint64_t readBatch(std::size_t axis)
    {
        const std::uint64_t start = m_cursor.position();
        const Tally before = m_tally;
        std::uint64_t count = 0;
        if (!accept(Opcode::Mark)) {
            count = readItem(axis) && accept(Opcode::Append) ? 1 : 0;
        } else {
            bool isItem = true;
            for (; isItem && !accept(Opcode::Appends); ++count)
                isItem = readItem(axis);
            count = isItem ? count : 0;
        }
        if (count == 0) {
            m_cursor.seek(start);
            m_tally = before;
            m_layout.seekPoints.resize((m_tally.numbers + numbersPerSeekPoint - 1) / numbersPerSeekPoint);
        }
        return count;
    }

    bool readItem(std::size_t axis)
    {
        Shape& shape = m_layout.shape;
        if (accept(Opcode::EmptyList))
            return shape.size() != axis + 1 && readList(axis + 1);

        const std::uint64_t offset = m_cursor.position();
        if (!add(readNumber(take(), m_cursor)))
            return false;
        if (shape.empty())
            shape.resize(axis + 1);
        if (m_tally.numbers++ % numbersPerSeekPoint == 0) {
            throwIfCancelled(m_stop);
            m_layout.seekPoints.push_back(offset);
        }
        return shape.size() == axis + 1;
    }

    /// Integers may stand among floats, as in [0, 0.5], if a float holds each of them exactly.
    bool add(Number number)
    {
        constexpr std::int64_t largestExact = std::int64_t{1} << 53;
        DType& dtype = m_tally.dtype;
        if (number.dtype == DType::Unknown ||
            (dtype != DType::Unknown && (dtype == DType::Bool) != (number.dtype == DType::Bool)))
            return false;
        if (number.dtype == DType::Int64 && (number.bits > largestExact || number.bits < -largestExact))
            m_tally.fitsFloat = false;
        if (dtype != DType::Float64)
            dtype = number.dtype;
        return dtype != DType::Float64 || m_tally.fitsFloat;
    }

    Cursor& m_cursor;
    const std::stop_token& m_stop;
    NumberList::Layout m_layout;
    Tally m_tally;
    std::uint64_t m_frameEnd = 0;
};

Number nextNumber(Cursor& cursor)
{
    for (;;) {
        const auto opcode = cursor.read<Opcode>();
        if (const Number number = readNumber(opcode, cursor); number.dtype != DType::Unknown)
            return number;
        skipBookkeeping(opcode, cursor);
    }
}

} // namespace

std::optional<NumberList::Layout> NumberList::Layout::read(Cursor& cursor, const std::stop_token& stop)
{
    return cursor.remaining() < fewestNumbers ? std::nullopt : ListParser(cursor, stop).run();
}

void NumberList::readInside(std::uint64_t offset, std::span<std::byte> out) const
{
    const std::uint64_t width = sizeOf(m_layout.dtype);
    const std::uint64_t first = offset / width;
    Cursor cursor(*m_source, m_layout.seekPoints.at(first / numbersPerSeekPoint));
    for (std::uint64_t skipped = 0; skipped < first % numbersPerSeekPoint; ++skipped)
        nextNumber(cursor);

    for (std::uint64_t skip = offset % width; !out.empty(); skip = 0) {
        Number number = nextNumber(cursor);
        if (number.dtype == DType::Int64 && m_layout.dtype == DType::Float64)
            number.bits = std::bit_cast<std::int64_t>(static_cast<double>(number.bits));
        const ByteSpan bytes =
            std::as_bytes(std::span(&number.bits, 1)).subspan(skip, std::min(width - skip, out.size()));
        std::ranges::copy(bytes, out.begin());
        out = out.subspan(bytes.size());
    }
}

void NumberList::writeItems(Splice& out) const
{
    // Long stretches are left in the source. A piece for each short row would take more memory than its bytes.
    Cursor copier(*m_source);
    const auto copy = [&](std::uint64_t begin, std::uint64_t end) {
        copier.seek(begin);
        if (end - begin > 16 * kibibyte)
            out.append(slice(m_source, {begin, end - begin}));
        else
            out.append(copier.take(end - begin));
    };
    std::uint64_t begin = m_layout.range.offset;
    for (Cursor cursor(*m_source, begin); cursor.position() < m_layout.range.end();) {
        const std::uint64_t offset = cursor.position();
        const auto opcode = cursor.read<Opcode>();
        if (skipBookkeeping(opcode, cursor))
            copy(std::exchange(begin, cursor.position()), offset);
        else
            readNumber(opcode, cursor);
    }
    copy(begin, m_layout.range.end());
}

} // namespace ckpt::pickle
