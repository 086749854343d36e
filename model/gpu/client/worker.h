#pragma once

#include "model/gpu/protocol/messages.h"
#include "model/gpu/protocol/staging.h"
#include "model/io/child_process.h"
#include "model/io/shared_memory.h"

namespace ckpt::gpu {

struct WorkerOptions {
    std::string program{}; ///< Empty for checkpoint-gpu-worker.
    std::vector<std::string> arguments{};

    /// The longest wait for one answer. A driver that has been idle takes seconds to wake each GPU.
    std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

/// The process that talks to CUDA, so that a sticky error or a hung driver costs one job. It ends with this object.
class Worker {
public:
    Worker(const WorkerOptions& options, std::stop_token stop);

    /// Throws a `Failure`, or `ErrorKind::Cancelled`.
    Answer ask(const Request& request);

    Staging& staging() { return stagingIn(m_memory.bytes()); }

private:
    Patience m_patience;
    SharedMemory m_memory;
    ChildProcess m_process;
};

} // namespace ckpt::gpu
