#include "model/gpu/client/pipeline.h"

#include "model/core/text.h"

#include <algorithm>
#include <utility>

namespace ckpt::gpu {
namespace {

/// A piece stays in a core's cache between being read and being digested, and a batch has enough to fill a GPU.
constexpr std::uint64_t pieceBytes = 256 * kibibyte;

/// A multiple of every element's size.
constexpr std::uint32_t pieceAlignment = 16;

std::uint32_t padded(std::uint32_t size)
{
    return (size + pieceAlignment - 1) / pieceAlignment * pieceAlignment;
}

std::uint64_t positionOf(const Piece& piece)
{
    return piece.firstWord * wordSize;
}

std::optional<std::uint64_t> firstChangedByte(const Piece& piece, const Slot& slot)
{
    const ByteSpan sent = std::span(slot.sent).subspan(piece.offset, piece.size);
    const ByteSpan returned = std::span(slot.returned).subspan(piece.offset, piece.size);
    if (asText(sent) == asText(returned))
        return std::nullopt;
    return positionOf(piece) + (std::ranges::mismatch(sent, returned).in1 - sent.begin());
}

} // namespace

std::string RoundTrip::fault() const
{
    if (readError)
        return readError->what();
    std::vector<std::string> sentences;
    if (const std::vector<std::string> figures = differencesBetween(onHost, onDevice); !figures.empty())
        sentences.push_back("The GPU and the host disagree on the " + listInWords(figures) + ".");
    if (firstChangedByte)
        sentences.push_back("What was copied back differs, first at byte " + groupDigits(*firstChangedByte) + ".");
    return join(sentences, " ");
}

Pipeline::Pipeline(Worker& worker, Execution execution, std::function<void(std::uint64_t)> onBatch)
    : m_worker(worker), m_crew(std::move(execution)), m_onBatch(std::move(onBatch))
{
}

void Pipeline::add(TensorReader values, OnReturn onReturn)
{
    const Encoding encoding = encodingOf(values.dtype());
    const std::uint64_t total = values.byteCount();
    const auto array = std::make_shared<Array>(Array{std::move(values), std::move(onReturn)});

    // An empty array has one empty piece.
    for (std::uint64_t done = 0; done < total || done == 0; done += pieceBytes) {
        const auto size = static_cast<std::uint32_t>(std::min(pieceBytes, total - done));
        if (m_batches[m_filling].bytes + size > batchBytes || m_batches[m_filling].parts.size() == mostPiecesInBatch)
            advance();
        Batch& batch = m_batches[m_filling];
        batch.parts.push_back({array, {encoding, done / wordSize, batch.bytes, size}});
        batch.bytes += padded(size);
    }
}

void Pipeline::finish()
{
    advance();
    advance();
}

void Pipeline::advance()
{
    const int other = 1 - m_filling;
    if (!m_batches[m_filling].parts.empty())
        send(m_filling);
    if (!m_batches[other].parts.empty())
        collect(other);
    m_filling = other;
}

void Pipeline::read(Part& part, Slot& slot)
{
    const Piece& piece = part.piece;
    const TensorReader& values = part.array->values;
    const std::span<std::byte> room = std::span(slot.sent).subspan(piece.offset, padded(piece.size));
    std::ranges::fill(room.subspan(piece.size), std::byte());
    try {
        if (piece.size > 0)
            values.read(positionOf(piece) / sizeOf(values.dtype()), room.first(piece.size));
    } catch (const Error& error) {
        if (!error.isDamage() && error.kind() != ErrorKind::WorkerFailed)
            throw;
        part.roundTrip.readError = error;
    }
    part.roundTrip.onHost = digestOnHost(piece, slot.sent.data());
}

void Pipeline::send(int slot)
{
    Batch& batch = m_batches[slot];
    Slot& memory = m_worker.staging()[slot];

    // One thread reads all pieces of a compressed array, in order.
    std::vector<std::span<Part>> tasks;
    for (Part& part : batch.parts) {
        if (!tasks.empty() && tasks.back().front().array == part.array && !part.array->values.seeksCheaply())
            tasks.back() = {tasks.back().data(), tasks.back().size() + 1};
        else
            tasks.emplace_back(&part, 1);
    }
    m_crew.forEach(tasks.size(), [&](std::size_t task) {
        for (Part& part : tasks[task])
            read(part, memory);
    });

    std::ranges::transform(batch.parts, memory.pieces.begin(), &Part::piece);
    m_worker.ask({Request::Kind::Start, slot, static_cast<std::uint32_t>(batch.parts.size()), batch.bytes});
}

void Pipeline::collect(int slot)
{
    m_transfer.uploading += std::chrono::nanoseconds(m_worker.ask({Request::Kind::Finish, slot}).number);
    Batch batch = std::exchange(m_batches[slot], {});
    const Slot& memory = m_worker.staging()[slot];
    m_crew.forEach(batch.parts.size(), [&](std::size_t i) {
        batch.parts[i].roundTrip.onDevice = memory.digests[i];
        batch.parts[i].roundTrip.firstChangedByte = firstChangedByte(batch.parts[i].piece, memory);
    });

    for (const Part& part : batch.parts) {
        m_transfer.bytes += part.piece.size;
        conclude(part);
    }
    m_transfer.elapsed = std::chrono::steady_clock::now() - m_started;
    if (m_onBatch)
        m_onBatch(m_transfer.bytes);
}

void Pipeline::conclude(const Part& part)
{
    RoundTrip& whole = part.array->roundTrip;
    whole.onHost = merged(whole.onHost, part.roundTrip.onHost);
    whole.onDevice = merged(whole.onDevice, part.roundTrip.onDevice);
    if (!whole.firstChangedByte)
        whole.firstChangedByte = part.roundTrip.firstChangedByte;
    if (!whole.readError)
        whole.readError = part.roundTrip.readError;
    if (positionOf(part.piece) + part.piece.size == part.array->values.byteCount())
        part.array->onReturn(whole);
}

} // namespace ckpt::gpu
