#include "model/codecs/pickle/instructions.h"

#include "model/codecs/pickle/operands.h"
#include "model/io/error.h"

#include <algorithm>
#include <charconv>

namespace ckpt::pickle {

using Effect = Instruction::Effect;

bool Instruction::closesMark() const
{
    using enum Opcode;
    const auto closers = {PopMark, Dict, Appends, Inst, List, Obj, Tuple, SetItems, AddItems, FrozenSet};
    return std::ranges::find(closers, opcode) != closers.end();
}

void Instructions::seek(Position position)
{
    m_cursor.seek(position.offset);
    m_nextSlot = position.nextSlot;
}

std::optional<Instruction> Instructions::next()
{
    const Position start = position();
    try {
        Instruction instruction = read();
        while (instruction.opcode == Opcode::Frame)
            instruction = read();
        return instruction;
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Truncated)
            throw;
        seek(start);
        return std::nullopt;
    }
}

Instruction Instructions::read()
{
    Instruction instruction = {.range = {m_cursor.position(), 0}};
    instruction.opcode = m_cursor.read<Opcode>();
    instruction.effect = skipOperands(instruction);
    instruction.range.size = m_cursor.position() - instruction.range.offset;
    if (instruction.effect == Effect::Put)
        m_nextSlot = instruction.slot + 1;
    return instruction;
}

Effect Instructions::skipOperands(Instruction& instruction)
{
    const auto fixed = [&](std::uint64_t size, Effect effect) {
        m_cursor.skip(size);
        return effect;
    };
    const auto counted = [&](std::size_t width, Effect effect) { return fixed(m_cursor.readUnsigned(width), effect); };
    const auto lines = [&](int count, Effect effect) {
        for (int line = 0; line < count; ++line)
            skipLine(m_cursor);
        return effect;
    };
    const auto memo = [&](std::uint64_t slot, Effect effect) {
        instruction.slot = slot;
        return effect;
    };

    using enum Opcode;
    switch (instruction.opcode) {
    case None:
    case NewTrue:
    case NewFalse: return Effect::Scalar;
    case BinInt1: return fixed(1, Effect::Scalar);
    case BinInt2: return fixed(2, Effect::Scalar);
    case BinInt: return fixed(4, Effect::Scalar);
    case BinFloat: return fixed(8, Effect::Scalar);
    case Long1: return counted(1, Effect::Scalar);
    case Long4: return counted(4, Effect::Scalar);
    case Float:
    case Int:
    case Long: return lines(1, Effect::Scalar);
    case ShortBinString:
    case ShortBinBytes:
    case ShortBinUnicode: return counted(1, Effect::Literal);
    case BinString:
    case BinBytes:
    case BinUnicode: return counted(4, Effect::Literal);
    case BinBytes8:
    case BinUnicode8:
    case ByteArray8: return counted(8, Effect::Literal);
    case String:
    case Unicode: return lines(1, Effect::Literal);
    case Memoize: return memo(m_nextSlot, Effect::Put);
    case BinPut: return memo(m_cursor.readUnsigned(1), Effect::Put);
    case LongBinPut: return memo(m_cursor.readUnsigned(4), Effect::Put);
    case Put: return memo(readDecimal(), Effect::Put);
    case BinGet: return memo(m_cursor.readUnsigned(1), Effect::Get);
    case LongBinGet: return memo(m_cursor.readUnsigned(4), Effect::Get);
    case Get: return memo(readDecimal(), Effect::Get);
    case PersId: return lines(1, Effect::Other);
    case Global:
    case Inst: return lines(2, Effect::Other);
    case Proto:
    case Ext1: return fixed(1, Effect::Other);
    case Ext2: return fixed(2, Effect::Other);
    case Ext4: return fixed(4, Effect::Other);
    case Frame: return fixed(8, Effect::Other);
    case Build: return fixed(sizeOfInterruption(), Effect::Other);
    default: return Effect::Other;
    }
}

std::uint64_t Instructions::sizeOfInterruption() const
{
    const auto next = std::ranges::lower_bound(m_interruptions, m_cursor.position(), {}, &ByteRange::offset);
    return next != m_interruptions.end() && next->offset == m_cursor.position() ? next->size : 0;
}

std::uint64_t Instructions::readDecimal()
{
    const std::string digits = m_cursor.readUntil('\n', 32);
    std::uint64_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
}

} // namespace ckpt::pickle
