#include "model/formats/hdf5/session.h"

#include <algorithm>
#include <thread>

namespace ckpt::hdf5 {
namespace {

using namespace std::chrono_literals;

constexpr const char* workerName = "checkpoint-hdf5-worker";

constexpr std::uint64_t usualStallSeconds = 5;
constexpr std::uint64_t slowestBytesPerSecond = 10 * mebibyte;
// The stall limit counts CPU time, of which a busy machine gives the worker only a share. So the timeout is longer.
constexpr std::uint64_t timeoutPerStall = 12;
constexpr std::uint64_t usualMemory = gibibyte;
constexpr std::uint64_t largestChunk = 4 * gibibyte; // The format's own limit.
constexpr std::uint64_t largestRead = 4 * mebibyte;
constexpr std::uint64_t largeSlab = 4 * mebibyte;

} // namespace

Session::Session(SharedBytes file, std::uint64_t intendedSize) : m_file(std::move(file)), m_intendedSize(intendedSize)
{
}

/// Starts a worker first if there is none, or none with that much `memory`.
void Session::post(const Request& request, const WaitOptions& wait, std::uint64_t memory)
{
    try {
        if (m_worker && m_workerMemory >= memory) {
            m_worker->send<Request>(request, wait);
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
    m_workerHasReplied = false;
    m_worker.emplace(*program, std::vector{std::to_string(m_intendedSize), std::to_string(m_workerMemory)});
    m_worker->send<Request>(request, wait);
}

/// Sends the worker the parts of the file that it asks for, until it gives its last reply.
Reply Session::serveUntilReply(const WaitOptions& wait)
{
    while (true) {
        auto reply = m_worker->receive<Reply>(wait);
        m_workerHasReplied = true;
        const auto* range = std::get_if<ByteRange>(&reply);
        if (!range && !std::holds_alternative<Heartbeat>(reply))
            return reply;
        throwIfCancelled(wait.stop);
        if (range) {
            const SharedBytes wanted = slice(m_file, *range);
            m_worker->send<Bytes>(wanted->read({0, wanted->size()}), wait);
        }
    }
}

Error Session::explainWorkerFailure(const Error& symptom) const
{
    const ExitCause cause = m_workerHasReplied ? m_worker->exitCause() : ExitCause::Other;
    if (cause == ExitCause::CpuTimeLimit)
        return {ErrorKind::WorkerFailed, "The HDF5 library went in circles, as it can on a damaged file."};
    if (cause == ExitCause::Crash)
        return {ErrorKind::WorkerFailed,
                std::string("The HDF5 library crashed, as it can on a damaged file. ") + symptom.what()};
    return {ErrorKind::System, std::string(workerName) +
                                   " did not finish reading, which says nothing against the file. " + symptom.what() +
                                   " The machine may be short of memory."};
}

/// `largestStep` is what the library must handle in one step, such as a chunk.
template <typename Answer>
Answer Session::ask(Request request, const std::stop_token& stop, std::uint64_t largestStep)
{
    // A chunk is held compressed, decompressed and in the cache.
    const std::uint64_t memory = usualMemory + (largestStep > 32 * mebibyte ? 5 * largestStep : 0);
    request.stallSeconds = usualStallSeconds + largestStep / slowestBytesPerSecond;
    const WaitOptions wait = {std::chrono::seconds(timeoutPerStall * request.stallSeconds), stop};

    const std::scoped_lock lock(m_mutex);
    Reply reply;
    try {
        post(request, wait, memory);
        reply = serveUntilReply(wait);
    } catch (const Error& error) {
        const Error cause = error.kind() == ErrorKind::WorkerFailed ? explainWorkerFailure(error) : error;
        m_worker.reset(); // It is dead, or in the middle of a request.
        throw Error(cause);
    }
    if (const auto* failure = std::get_if<Failure>(&reply))
        throw Error(failure->kind, failure->message);
    if (!std::holds_alternative<Answer>(reply))
        wire::throwGarbled();
    return std::get<Answer>(std::move(reply));
}

Object Session::describe(Address address, const std::stop_token& stop)
{
    return ask<Object>({Request::Kind::Describe, address}, stop);
}

std::vector<Object> Session::describeMany(std::vector<Address> addresses, const std::stop_token& stop)
{
    return ask<std::vector<Object>>({.kind = Request::Kind::DescribeMany, .addresses = std::move(addresses)}, stop);
}

Datum Session::decode(Address address, const std::stop_token& stop)
{
    return ask<Datum>({Request::Kind::Decode, address}, stop);
}

/// A slab is the chunks that reading in order needs at one time, and the worker has room for few large ones. Threads
/// that read several by turns would have it decompress a slab for each block, so a dataset keeps its turn for as long
/// as its reader comes back promptly.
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
        const auto bytes =
            ask<Bytes>({Request::Kind::Read, values.address, range}, {}, std::min(values.chunkSize, largestChunk));
        if (bytes.size() != range.size)
            wire::throwGarbled();
        std::ranges::copy(bytes, out.subspan(done).begin());
    }
    if (turn)
        m_turnEnds = std::chrono::steady_clock::now() + (offset + out.size() < values.size ? 100ms : 0ms);
}

void Session::stopWorker()
{
    const std::scoped_lock lock(m_mutex);
    m_worker.reset();
}

Skeleton Session::layOut(std::vector<Object> objects)
{
    std::uint64_t size = 0;
    for (const Object& object : objects) {
        size += 2 * kibibyte + wire::encode(object).size();
        for (const Datum& attribute : object.attributes)
            size += sizeof(Datum) * attribute.items.size();
    }
    try {
        return Session(inMemory({}), 0)
            .ask<Skeleton>({.kind = Request::Kind::LayOut, .objects = std::move(objects)}, {}, size);
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        throw Error(ErrorKind::Refused, std::string("HDF5 cannot hold this checkpoint. ") + error.what());
    }
}

} // namespace ckpt::hdf5
