#pragma once

#include "model/codecs/pickle/opcodes.h"
#include "model/io/cursor.h"

#include <optional>

namespace ckpt::pickle {

/// An opcode with its operands.
struct Instruction {
    /// What it does, whatever the protocol and the size of its operand.
    enum class Effect : std::uint8_t { Scalar, Literal, Put, Get, Other };

    Opcode opcode = Opcode::Stop;
    Effect effect = Effect::Other;
    ByteRange range{};
    std::uint64_t slot = 0; ///< In the memo, for Put and Get.

    bool closesMark() const;
};

/// Steps through pickles without running them. Frames only help a loader to buffer, and are passed over.
class Instructions {
public:
    /// A place to come back to.
    struct Position {
        std::uint64_t offset = 0;
        std::uint64_t nextSlot = 0;
    };

    /// `source` must outlive this.
    explicit Instructions(const ByteSource& source) : m_cursor(source) {}

    Position position() const { return {m_cursor.position(), m_nextSlot}; }
    void seek(Position position);

    /// Empty at the end, also where that is within an instruction.
    std::optional<Instruction> next();

private:
    Instruction read();
    Instruction::Effect skipOperands(Instruction& instruction);
    std::uint64_t readDecimal();

    Cursor m_cursor;
    std::uint64_t m_nextSlot = 0;
};

} // namespace ckpt::pickle
