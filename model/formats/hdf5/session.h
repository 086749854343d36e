#pragma once

#include "model/formats/hdf5/protocol/messages.h"
#include "model/io/child_process.h"

#include <mutex>

namespace ckpt::hdf5 {

/// Our end of the conversation about one file. A worker is started when one is needed, and again after one has
/// crashed or hung, which is `ErrorKind::WorkerFailed` for the request that it was serving. Safe to share between
/// threads.
class Session {
public:
    /// `intendedSize` is what the file would have if it were not cut.
    Session(SharedBytes file, std::uint64_t intendedSize);

    Object describe(Address address, const std::stop_token& stop);
    Datum decode(Address address, const std::stop_token& stop);

    /// `chunkSize` is the dataset's. It decides how much time and memory the worker is allowed.
    void read(Address address, std::uint64_t chunkSize, std::uint64_t offset, std::span<std::byte> out);

    /// Lets the worker go, so that an open file costs no process until its values are read.
    void rest();

    static Skeleton layOut(std::vector<Object> objects);

private:
    Bytes ask(const Request& request, const Patience& patience, std::uint64_t memory);
    void post(const Request& request, const Patience& patience, std::uint64_t memory);
    Bytes serveUntilReply(const Patience& patience);

    SharedBytes m_file;
    std::uint64_t m_intendedSize;
    std::mutex m_mutex;
    std::optional<ChildProcess> m_worker;
    std::uint64_t m_workerMemory = 0;
};

} // namespace ckpt::hdf5
