#pragma once

#include "model/io/channel.h"
#include "model/io/error.h"
#include "model/io/shared_memory.h"

namespace ckpt {

enum class ExitCause : std::uint8_t {
    Crash,
    CpuTimeLimit, ///< See `limitOwnCpuTime`.
    Other,        ///< It ended by itself, was killed from outside, or still lives.
};

/// A worker that runs a library which may crash or hang. It is killed when this object goes.
/// model/io/worker_process.h has the worker's side.
class ChildProcess {
public:
    /// The worker's standard streams lead nowhere, so a library's complaints cannot spoil our output.
    explicit ChildProcess(const std::string& program, std::vector<std::string> arguments = {},
                          const SharedMemory* memory = nullptr);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    template <typename Message>
    void send(const std::type_identity_t<Message>& message, const WaitOptions& options)
    {
        m_channel.send<Message>(message, options);
    }

    /// If the worker has died, the `ErrorKind::WorkerFailed` says how.
    template <typename Message>
    Message receive(const WaitOptions& options)
    {
        if (std::optional<Message> message = m_channel.receive<Message>(options))
            return std::move(*message);
        throw Error(ErrorKind::WorkerFailed, describeDeath());
    }

    /// Waits a moment for the worker to end.
    ExitCause exitCause() const;

private:
    struct Process; ///< Each platform defines it.

    std::string describeDeath() const;

    Channel m_channel{nullptr};
    std::unique_ptr<Process> m_process;
};

/// The path of one of our worker programs: beside the running program, or in the libexec folder of its prefix.
std::optional<std::string> findWorker(const std::string& name);

} // namespace ckpt
