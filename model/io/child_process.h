#pragma once

#include "model/io/channel.h"

#include <string>

namespace ckpt {

/// A worker that runs a library which may crash or hang. It is killed when this object goes.
class ChildProcess {
public:
    /// The worker finds `sharedDescriptors` at `Channel::workerDescriptor` + 1, + 2 and so on. Its standard streams
    /// lead nowhere, so a library's complaints cannot spoil our output.
    explicit ChildProcess(const std::string& program, std::vector<std::string> arguments = {},
                          const std::vector<int>& sharedDescriptors = {});
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    void send(ByteSpan message, const Patience& patience) { m_channel.send(message, patience); }

    /// The next message. If the worker has died, the `ErrorKind::WorkerFailed` says how.
    Bytes receive(const Patience& patience);

    /// The signal that killed the worker. Empty if it lives, or ended by itself.
    std::optional<int> fatalSignal() const;

    int processId() const { return m_processId; }

private:
    std::string describeDeath() const;

    Channel m_channel{Descriptor()};
    int m_processId = 0;
};

/// The path of one of our worker programs: beside the running program, or in the libexec folder of its prefix.
std::optional<std::string> findWorker(const std::string& name);

/// For a worker to call on itself: allocations past `bytes` fail, and a crash leaves no core file.
void limitOwnMemory(std::uint64_t bytes);

} // namespace ckpt
