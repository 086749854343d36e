#include "model/formats/hdf5/session.h"

#include "model/formats/hdf5/protocol/wire.h"

#include <algorithm>

namespace ckpt::hdf5 {
namespace {

using namespace std::chrono_literals;

constexpr const char* workerName = "checkpoint-hdf5-worker";

/// The worker does no I/O of its own, so a slow disk does not count against this.
constexpr std::chrono::milliseconds longestSilence = 5s;
constexpr std::uint64_t slowestBytesPerMillisecond = 10 * kibibyte;
constexpr std::uint64_t usualMemory = gibibyte;
constexpr std::uint64_t largestChunk = 4 * gibibyte; // The format's own limit.

Reply takeReply(Bytes& message)
{
    if (message.empty())
        throw Error(ErrorKind::WorkerFailed, "The worker process sent a garbled answer.");
    const auto reply = static_cast<Reply>(message.back());
    message.pop_back();
    return reply;
}

} // namespace

Session::Session(SharedBytes file, std::uint64_t intendedSize) : m_file(std::move(file)), m_intendedSize(intendedSize)
{
}

void Session::post(const Request& request, const Patience& patience, std::uint64_t memory)
{
    const Bytes message = pack(request);
    try {
        if (m_worker && m_workerMemory >= memory) {
            m_worker->send(message, patience);
            return;
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::WorkerFailed) // One that died while idle says nothing about the file.
            throw;
    }
    const std::optional<std::string> program = findWorker(workerName);
    if (!program)
        throw Error(ErrorKind::System, std::string("HDF5 files need the program ") + workerName +
                                           ", which is not installed beside this one.");
    m_workerMemory = std::max(m_workerMemory, memory);
    m_worker.emplace(*program, std::vector{std::to_string(m_intendedSize), std::to_string(m_workerMemory)});
    m_worker->send(message, patience);
}

Bytes Session::serveUntilReply(const Patience& patience)
{
    while (true) {
        Bytes message = m_worker->receive(patience);
        if (message.empty() || static_cast<Reply>(message.back()) != Reply::BytesWanted)
            return message;
        throwIfCancelled(patience.stop);
        const SharedBytes wanted = slice(m_file, unpack<ByteRange>(message));
        m_worker->send(wanted->read({0, wanted->size()}), patience);
    }
}

Bytes Session::ask(const Request& request, const Patience& patience, std::uint64_t memory)
{
    const std::scoped_lock lock(m_mutex);
    Bytes message;
    try {
        post(request, patience, memory);
        message = serveUntilReply(patience);
    } catch (const Error& error) {
        m_worker.reset(); // Dead, or left in mid-sentence.
        if (error.kind() != ErrorKind::WorkerFailed)
            throw;
        throw Error(ErrorKind::WorkerFailed,
                    std::string("The HDF5 library crashed or hung, as it can on a damaged file. ") + error.what());
    }
    if (takeReply(message) == Reply::Answer)
        return message;
    const auto failure = unpack<Failure>(message);
    throw Error(failure.kind, failure.message);
}

Object Session::describe(Address address, const std::stop_token& stop)
{
    return unpack<Object>(ask({Request::Kind::Describe, address}, {longestSilence, stop}, usualMemory));
}

Datum Session::decode(Address address, const std::stop_token& stop)
{
    return unpack<Datum>(ask({Request::Kind::Decode, address}, {longestSilence, stop}, usualMemory));
}

void Session::read(Address address, std::uint64_t chunkSize, std::uint64_t offset, std::span<std::byte> out)
{
    // A chunk is held compressed, decompressed and in the cache. And each chunk in a read costs kilobytes of
    // bookkeeping, so tiny chunks need small reads.
    chunkSize = std::min(chunkSize, largestChunk);
    const std::uint64_t memory = usualMemory + (chunkSize > 32 * mebibyte ? 5 * chunkSize : 0);
    const Patience patience = {longestSilence + std::chrono::milliseconds(chunkSize / slowestBytesPerMillisecond)};
    const std::uint64_t step = chunkSize == 0 ? 4 * mebibyte : std::min(4096 * chunkSize, 4 * mebibyte);
    for (std::uint64_t done = 0; done < out.size(); done += step) {
        const ByteRange range = {offset + done, std::min(step, out.size() - done)};
        const Bytes bytes = ask({Request::Kind::Read, address, range}, patience, memory);
        if (bytes.size() != range.size)
            throw Error(ErrorKind::WorkerFailed, "The worker process sent a garbled answer.");
        std::ranges::copy(bytes, out.subspan(done).begin());
    }
}

void Session::rest()
{
    const std::scoped_lock lock(m_mutex);
    m_worker.reset();
}

Skeleton Session::layOut(std::vector<Object> objects)
{
    const Patience patience = {longestSilence + objects.size() * 2ms};
    const std::uint64_t memory = usualMemory + objects.size() * 8 * kibibyte;
    try {
        return unpack<Skeleton>(
            Session(inMemory({}), 0)
                .ask({.kind = Request::Kind::LayOut, .objects = std::move(objects)}, patience, memory));
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        throw Error(ErrorKind::Refused, std::string("HDF5 cannot hold this checkpoint. ") + error.what());
    }
}

} // namespace ckpt::hdf5
