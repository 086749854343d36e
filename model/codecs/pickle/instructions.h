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

    /// `source` must outlive this. Each of a pickle's `interruptions` counts as an operand of the BUILD before it.
    explicit Instructions(const ByteSource& source, std::vector<ByteRange> interruptions = {})
        : m_cursor(source), m_interruptions(std::move(interruptions))
    {
    }

    Position position() const { return {m_cursor.position(), m_nextSlot}; }
    void seek(Position position);

    /// Empty at the end, also where that is within an instruction.
    std::optional<Instruction> next();

private:
    Instruction read();
    Instruction::Effect skipOperands(Instruction& instruction);
    std::uint64_t readDecimal();
    std::uint64_t sizeOfInterruption() const;

    Cursor m_cursor;
    std::vector<ByteRange> m_interruptions;
    std::uint64_t m_nextSlot = 0;
};

} // namespace ckpt::pickle
