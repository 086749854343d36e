#include "model/gpu/client/worker.h"

namespace ckpt::gpu {
namespace {

std::string programOf(const WorkerOptions& options)
{
    if (!options.program.empty())
        return options.program;
    if (const std::optional<std::string> found = findWorker("checkpoint-gpu-worker"))
        return *found;
    throw GpuError(
        {Problem::NotBuilt,
         "GPU support was left out of this build: there is no checkpoint-gpu-worker. "
         "To get it, build again on Linux with the CUDA Toolkit, or open HOST:PATH on a machine that has it."});
}

} // namespace

Worker::Worker(const WorkerOptions& options, std::stop_token stop)
    : m_wait{options.timeout, std::move(stop)},
      m_memory(sizeof(Staging)),
      m_process(programOf(options), options.arguments, &m_memory)
{
}

Answer Worker::ask(const Request& request)
{
    const auto asked = std::chrono::steady_clock::now();
    try {
        m_process.send<Request>(request, m_wait);
        const auto reply = m_process.receive<Reply>(m_wait);
        if (const auto* failure = std::get_if<Failure>(&reply))
            throw GpuError(*failure);
        return std::get<Answer>(reply);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::WorkerFailed)
            throw;
        throwIfCancelled(m_wait.stop); // Ctrl-C reaches the worker too.
        if (std::chrono::steady_clock::now() - asked >= *m_wait.timeout)
            throw GpuError({Problem::WorkerHung,
                            "The GPU worker stopped answering. The GPU or its driver may be hung; see nvidia-smi."});
        throw GpuError({Problem::WorkerDied, error.what() + std::string(" The GPU's driver may have crashed, or the "
                                                                        "system may have run out of memory.")});
    }
}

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
