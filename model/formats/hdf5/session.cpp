#include "model/formats/hdf5/session.h"

#include "model/formats/hdf5/protocol/wire.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

namespace ckpt::hdf5 {
namespace {

using namespace std::chrono_literals;

constexpr const char* workerName = "checkpoint-hdf5-worker";

constexpr std::uint64_t usualStallSeconds = 5;
constexpr std::uint64_t slowestBytesPerSecond = 10 * mebibyte;
constexpr std::uint64_t silenceInStalls = 12; // A busy machine may give the worker only a share of a core.
constexpr std::uint64_t usualMemory = gibibyte;
constexpr std::uint64_t largestChunk = 4 * gibibyte; // The format's own limit.
constexpr std::uint64_t largestRead = 4 * mebibyte;
constexpr std::uint64_t largeSlab = 4 * mebibyte;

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
    m_workerHasSpoken = false;
    m_worker.emplace(*program, std::vector{std::to_string(m_intendedSize), std::to_string(m_workerMemory)});
    m_worker->send(message, patience);
}

Bytes Session::serveUntilReply(const Patience& patience)
{
    while (true) {
        Bytes message = m_worker->receive(patience);
        m_workerHasSpoken = true;
        const Reply reply = message.empty() ? Reply::Failure : static_cast<Reply>(message.back());
        if (reply != Reply::BytesWanted && reply != Reply::StillWorking)
            return message;
        throwIfCancelled(patience.stop);
        if (reply == Reply::StillWorking)
            continue;
        const SharedBytes wanted = slice(m_file, unpack<ByteRange>(message));
        m_worker->send(wanted->read({0, wanted->size()}), patience);
    }
}

Error Session::explainLoss(const Error& symptom) const
{
    constexpr std::array crashes = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    const int signal = m_workerHasSpoken ? m_worker->fatalSignal().value_or(0) : 0;
    if (signal == SIGVTALRM)
        return {ErrorKind::WorkerFailed, "The HDF5 library went in circles, as it can on a damaged file."};
    if (std::ranges::count(crashes, signal) > 0)
        return {ErrorKind::WorkerFailed,
                std::string("The HDF5 library crashed, as it can on a damaged file. ") + symptom.what()};
    return {ErrorKind::System, std::string(workerName) +
                                   " did not finish reading, which says nothing against the file. " + symptom.what() +
                                   " The machine may be short of memory."};
}

/// `largestPiece` is what the library must handle in one step, such as a chunk.
Bytes Session::ask(Request request, const std::stop_token& stop, std::uint64_t largestPiece)
{
    // A chunk is held compressed, decompressed and in the cache.
    const std::uint64_t memory = usualMemory + (largestPiece > 32 * mebibyte ? 5 * largestPiece : 0);
    request.stallSeconds = usualStallSeconds + largestPiece / slowestBytesPerSecond;
    const Patience patience = {std::chrono::seconds(silenceInStalls * request.stallSeconds), stop};

    const std::scoped_lock lock(m_mutex);
    Bytes message;
    try {
        post(request, patience, memory);
        message = serveUntilReply(patience);
    } catch (const Error& error) {
        const Error cause = error.kind() == ErrorKind::WorkerFailed ? explainLoss(error) : error;
        m_worker.reset(); // Dead, or left in mid-sentence.
        throw Error(cause);
    }
    if (takeReply(message) == Reply::Answer)
        return message;
    const auto failure = unpack<Failure>(message);
    throw Error(failure.kind, failure.message);
}

Object Session::describe(Address address, const std::stop_token& stop)
{
    return unpack<Object>(ask({Request::Kind::Describe, address}, stop));
}

Datum Session::decode(Address address, const std::stop_token& stop)
{
    return unpack<Datum>(ask({Request::Kind::Decode, address}, stop));
}

/// The worker has room for few large slabs. Threads that read several by turns would have it decompress a slab for each
/// block, so a dataset keeps its turn for as long as its reader comes back promptly.
std::unique_lock<std::mutex> Session::awaitTurn(Address address)
{
    std::unique_lock lock(m_turnMutex);
    while (m_turn != address && std::chrono::steady_clock::now() < m_turnEnds) {
        lock.unlock();
        std::this_thread::sleep_for(2ms);
        lock.lock();
    }
    m_turn = address;
    return lock;
}

void Session::read(const Values& values, std::uint64_t offset, std::span<std::byte> out)
{
    const auto turn = values.slabSize > largeSlab ? awaitTurn(values.address) : std::unique_lock<std::mutex>();
    for (std::uint64_t done = 0; done < out.size(); done += largestRead) {
        const ByteRange range = {offset + done, std::min(largestRead, out.size() - done)};
        const Bytes bytes =
            ask({Request::Kind::Read, values.address, range}, {}, std::min(values.chunkSize, largestChunk));
        if (bytes.size() != range.size)
            throw Error(ErrorKind::WorkerFailed, "The worker process sent a garbled answer.");
        std::ranges::copy(bytes, out.subspan(done).begin());
    }
    if (turn)
        m_turnEnds = std::chrono::steady_clock::now() + (offset + out.size() < values.size ? 100ms : 0ms);
}

void Session::rest()
{
    const std::scoped_lock lock(m_mutex);
    m_worker.reset();
}

Skeleton Session::layOut(std::vector<Object> objects)
{
    std::uint64_t size = 0;
    for (const Object& object : objects)
        size += 2 * kibibyte + pack(object).size();
    try {
        return unpack<Skeleton>(
            Session(inMemory({}), 0).ask({.kind = Request::Kind::LayOut, .objects = std::move(objects)}, {}, size));
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        throw Error(ErrorKind::Refused, std::string("HDF5 cannot hold this checkpoint. ") + error.what());
    }
}

} // namespace ckpt::hdf5
