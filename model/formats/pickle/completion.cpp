#include "model/formats/pickle/completion.h"

#include "model/codecs/pickle/instructions.h"
#include "model/codecs/pickle/reader.h"
#include "model/codecs/pickle/splice.h"
#include "model/core/text.h"
#include "model/formats/contract/twins.h"
#include "model/formats/joblib/pickle_stream.h"
#include "model/io/error.h"

#include <algorithm>
#include <unordered_map>

namespace ckpt::pickle {
namespace {

using Effect = Instruction::Effect;
using Position = Instructions::Position;

enum class SkipResult : std::uint8_t { Done, NotThere, RanOut };

/// Moves to just before the instruction that closes the innermost open mark, if that appends to a list.
SkipResult skipToAppends(Instructions& program)
{
    for (std::uint64_t depth = 0;;) {
        const Position before = program.position();
        const std::optional<Instruction> instruction = program.next();
        if (!instruction)
            return SkipResult::RanOut;
        depth += instruction->opcode == Opcode::Mark ? 1 : 0;
        if (instruction->closesMark() && depth-- == 0) {
            program.seek(before);
            return instruction->opcode == Opcode::Appends ? SkipResult::Done : SkipResult::NotThere;
        }
    }
}

/// Passes over items of a list that the other pickle lacks, as it does the later epochs of a history. `other` is what
/// that pickle does at this point.
SkipResult skipItems(Instructions& program, Opcode other)
{
    if (other == Opcode::Appends)
        return skipToAppends(program);
    const Instruction first = *program.next();
    const SkipResult batch = first.opcode == Opcode::Mark ? skipToAppends(program) : SkipResult::Done;
    if (batch != SkipResult::Done || (first.opcode != Opcode::Mark && first.effect != Effect::Scalar))
        return batch == SkipResult::RanOut ? batch : SkipResult::NotThere;
    const std::optional<Instruction> last = program.next();
    if (!last)
        return SkipResult::RanOut;
    return last->opcode == (first.opcode == Opcode::Mark ? Opcode::Appends : Opcode::Append) ? SkipResult::Done
                                                                                             : SkipResult::NotThere;
}

/// The pickles of a file, decompressed, and where joblib's arrays interrupt them.
struct Program {
    SharedBytes bytes;
    std::vector<ByteRange> interruptions{};

    /// Nothing can be read past damage, so it is as good as a cut.
    static Program soundPartOf(const SharedBytes& file, const Twins& twins)
    {
        const joblib::PickleStream stream = joblib::PickleStream::of(file, twins.stop);
        if (stream.damage && stream.damage->code != FindingCode::Truncated)
            twins.refuse("the source is not cut, but damaged within");
        Program program = {stream.bytes};
        std::unique_ptr<Graph> graph;
        for (const Pickle& each : readAll(graph, stream.bytes, twins.stop)) {
            std::ranges::copy(each.interruptions, std::back_inserter(program.interruptions));
            if (each.damage && each.damage->code == FindingCode::Malformed)
                program.bytes = slice(stream.bytes, {0, each.damage->extent->range.offset});
        }
        return program;
    }
};

/// Copies instructions in as few runs as it can.
class RangeCopier {
public:
    RangeCopier(SharedBytes source, Splice& out) : m_source(std::move(source)), m_out(out) {}

    void add(ByteRange range)
    {
        if (range.offset != m_run.end()) {
            flush();
            m_run.offset = range.offset;
        }
        m_run.size += range.size;
    }

    void flush()
    {
        if (m_run.size > 0)
            m_out.append(slice(m_source, m_run));
        m_run = {};
    }

private:
    SharedBytes m_source;
    Splice& m_out;
    ByteRange m_run;
};

class Completer {
public:
    explicit Completer(const Twins& twins)
        : m_twins(twins),
          m_ownProgram(Program::soundPartOf(twins.cutBytes, twins)),
          m_twinProgram(Program::soundPartOf(twins.twinBytes(), twins)),
          m_own(*m_ownProgram.bytes, m_ownProgram.interruptions),
          m_twin(*m_twinProgram.bytes, m_twinProgram.interruptions)
    {
    }

    SharedBytes complete() &&
    {
        while (step())
            throwIfCancelled(m_twins.stop);
        if (m_numbers && m_numbers->isOpen) { // Half of each list would be a list that nobody saved.
            m_own.seek(m_numbers->own);
            m_twin.seek(m_numbers->twin);
        }
        copyOwn(m_own.position());
        copyRestOfTwin();
        return m_out;
    }

private:
    /// Where a list starts that has held only numbers so far.
    struct NumberListStart {
        Position own;
        Position twin;
        bool isOpen = false; ///< Some are still on their way into it.
    };

    void followNumbers(const Instruction& instruction, NumberListStart here)
    {
        const bool continues = instruction.effect == Effect::Put ||
                               (instruction.effect == Effect::Scalar && m_numbers && m_numbers->isOpen);
        if (instruction.opcode == Opcode::EmptyList)
            m_numbers = here;
        else if (m_numbers && instruction.opcode == (m_numbers->isOpen ? Opcode::Appends : Opcode::Mark))
            m_numbers->isOpen = !m_numbers->isOpen;
        else if (!continues)
            m_numbers.reset();
    }

    /// Takes both one instruction further. False at the cut, where both then stand.
    bool step()
    {
        const Position ownStart = m_own.position();
        const Position twinStart = m_twin.position();
        const std::optional<Instruction> own = m_own.next();
        if (!own)
            return false;
        const std::optional<Instruction> twin = m_twin.next();
        if (!twin)
            refuse(ownStart);
        if (agree(*own, *twin)) {
            followNumbers(*own, {ownStart, twinStart});
            return true;
        }

        m_own.seek(ownStart);
        m_twin.seek(twinStart);
        const SkipResult ownSkip = skipItems(m_own, twin->opcode);
        if (ownSkip != SkipResult::Done) {
            m_own.seek(ownStart);
            if (skipItems(m_twin, own->opcode) != SkipResult::Done) {
                m_twin.seek(twinStart);
                if (ownSkip == SkipResult::NotThere)
                    refuse(ownStart);
                return false;
            }
        }
        m_isRenumbered = m_isRenumbered || m_own.position().nextSlot != ownStart.nextSlot ||
                         m_twin.position().nextSlot != twinStart.nextSlot;
        return true;
    }

    bool agree(const Instruction& own, const Instruction& twin)
    {
        if (own.effect != twin.effect)
            return false;
        if (own.effect == Effect::Put)
            m_slots[twin.slot] = own.slot;
        if (own.effect == Effect::Get)
            return ownSlotFor(twin.slot) == own.slot;
        return own.effect != Effect::Other || own.opcode == twin.opcode;
    }

    std::optional<std::uint64_t> ownSlotFor(std::uint64_t twinSlot) const
    {
        if (!m_isRenumbered)
            return twinSlot;
        const auto slot = m_slots.find(twinSlot);
        return slot == m_slots.end() ? std::nullopt : std::optional(slot->second);
    }

    void copyOwn(Position end)
    {
        RangeCopier copier(m_ownProgram.bytes, *m_out);
        for (m_own.seek({}); m_own.position().offset < end.offset;)
            copier.add(m_own.next()->range);
        copier.flush();
    }

    void copyRestOfTwin()
    {
        RangeCopier copier(m_twinProgram.bytes, *m_out);
        std::uint64_t nextSlot = m_own.position().nextSlot;
        while (const std::optional<Instruction> instruction = m_twin.next()) {
            throwIfCancelled(m_twins.stop);
            const bool isPut = instruction->effect == Effect::Put;
            if (!m_isRenumbered || (!isPut && instruction->effect != Effect::Get)) {
                copier.add(instruction->range);
                continue;
            }
            if (isPut)
                m_slots[instruction->slot] = nextSlot++;
            const std::optional<std::uint64_t> slot = ownSlotFor(instruction->slot);
            if (!slot)
                m_twins.refuse("what it would give refers to items of a list that the source lacks");
            copier.flush();
            m_out->appendNumber<Opcode>(isPut ? Opcode::LongBinPut : Opcode::LongBinGet);
            m_out->appendNumber<std::uint32_t>(static_cast<std::uint32_t>(*slot));
        }
        copier.flush();
    }

    [[noreturn]] void refuse(Position place) const
    {
        m_twins.refuse("it pickles other objects than the source does at offset " + groupDigits(place.offset) +
                       ", or with another protocol");
    }

    const Twins& m_twins;
    Program m_ownProgram;
    Program m_twinProgram;
    Instructions m_own;
    Instructions m_twin;
    std::unordered_map<std::uint64_t, std::uint64_t> m_slots; ///< From the twin's memo to the source's.
    std::optional<NumberListStart> m_numbers;
    bool m_isRenumbered = false;
    std::shared_ptr<Splice> m_out = std::make_shared<Splice>();
};

} // namespace

WritePlan complete(const Twins& twins)
{
    // Zeros can stand in the last numbers before the opcode that gives them away, so such a file is first cut there.
    const auto isAtZero = [&](const Finding& finding) {
        const ByteRange opcode = {finding.extent.value_or(Extent()).range.end() - 1, 1};
        return finding.code == FindingCode::Malformed && twins.cutBytes->contains(opcode) &&
               twins.cutBytes->read(opcode).front() == std::byte{};
    };
    if (std::ranges::any_of(twins.cut.findings(), isAtZero))
        twins.refuse("the source is not cut, but damaged within");
    return planBytes(Completer(twins).complete());
}

} // namespace ckpt::pickle
