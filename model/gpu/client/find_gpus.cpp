#include "model/gpu/client/find_gpus.h"

#include "model/gpu/client/worker.h"

namespace ckpt::gpu {

Machine findGpus(const WorkerOptions& options, const std::stop_token& stop, FreeMemory freeMemory)
{
    try {
        Worker worker(options, stop);
        Machine machine;
        const auto count = static_cast<int>(worker.ask({Request::Kind::Count}).number);
        const auto question = freeMemory == FreeMemory::Measure ? Request::Kind::Describe : Request::Kind::Identify;
        for (int index = 0; index < count; ++index)
            machine.devices.push_back(worker.ask({question, index}).device);
        return machine;
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Cancelled)
            throw;
        return {.failure = Failure::from(error)};
    }
}

} // namespace ckpt::gpu
