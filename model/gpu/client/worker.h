#pragma once

#include "model/gpu/protocol/messages.h"
#include "model/gpu/protocol/staging.h"
#include "model/gpu/types/machine.h"
#include "model/io/child_process.h"

namespace ckpt::gpu {

/// The process that talks to CUDA, so that a sticky error or a hung driver costs one job. It ends with this object.
class Worker {
public:
    Worker(const WorkerOptions& options, std::stop_token stop);

    /// Throws a `GpuError`, or `ErrorKind::Cancelled`.
    Answer ask(const Request& request);

    Staging& staging() { return stagingIn(m_memory.bytes()); }

private:
    WaitOptions m_wait;
    SharedMemory m_memory;
    ChildProcess m_process;
};

/// Whatever goes wrong is part of the result; only cancelling throws.
Machine findGpus(const WorkerOptions& options = {}, const std::stop_token& stop = {},
                 FreeMemory freeMemory = FreeMemory::Measure);

} // namespace ckpt::gpu
