#pragma once

#include "model/formats/hdf5/protocol/messages.h"
#include "model/io/byte_source.h"
#include "model/io/child_process.h"

#include <mutex>

namespace ckpt::hdf5 {

/// Reads one file through a worker process that runs libhdf5. Safe to share between threads.
///
/// A worker is started when one is needed, and again after one is lost. A library that crashed or looped for ever is
/// evidence of damage, and `ErrorKind::WorkerFailed` for the request that it was serving. A worker that cannot start,
/// is killed or gets no time says nothing about the file, and is `ErrorKind::System`.
class Session {
public:
    /// `intendedSize` is what the file would have if it were not cut.
    Session(SharedBytes file, std::uint64_t intendedSize);

    Object describe(Address address, const std::stop_token& stop);
    std::vector<Object> describeMany(std::vector<Address> addresses, const std::stop_token& stop);
    Datum decode(Address address, const std::stop_token& stop);

    /// What decides how much time and memory the worker needs for a dataset's values. Sizes are in bytes.
    struct Values {
        Address address = 0;
        std::uint64_t size = 0;
        std::uint64_t chunkSize = 0;
        std::uint64_t slabSize = 0;
    };

    void read(const Values& values, std::uint64_t offset, std::span<std::byte> out);

    /// So that an open file costs no process. The next request starts another.
    void stopWorker();

    static Skeleton layOut(std::vector<Object> objects);

private:
    template <typename Answer>
    Answer ask(Request request, const std::stop_token& stop, std::uint64_t largestStep = 0);
    void post(const Request& request, const WaitOptions& wait, std::uint64_t memory);
    Reply serveUntilReply(const WaitOptions& wait);
    Error explainWorkerFailure(const Error& symptom) const;
    std::unique_lock<std::mutex> awaitTurn(Address address);

    SharedBytes m_file;
    std::uint64_t m_intendedSize;
    std::mutex m_mutex;
    std::optional<ChildProcess> m_worker;
    std::uint64_t m_workerMemory = 0;
    bool m_workerHasReplied = false;

    std::mutex m_turnMutex;
    Address m_turn = 0; ///< The dataset with large slabs that is being read.
    std::chrono::steady_clock::time_point m_turnEnds;
};

} // namespace ckpt::hdf5
