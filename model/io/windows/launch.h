#pragma once

#include "model/io/duplex.h"
#include "model/io/windows/handle.h"

#include <array>

namespace ckpt {

// Where a worker finds the numbers of the handles that its `ChildProcess` passed on.
constexpr auto channelVariable = "CHECKPOINT_BROWSER_CHANNEL";
constexpr auto sharedMemoryVariable = "CHECKPOINT_BROWSER_MEMORY";

/// The exit code of a worker that has used up its CPU time.
constexpr DWORD outOfCpuTime = WAIT_TIMEOUT;

/// A program that we started. It and its own children end when this object goes, or we do.
struct Launched {
    SharedHandle process;
    SharedHandle job;

    /// Empty if it still runs after `timeout`.
    std::optional<DWORD> awaitExit(std::chrono::milliseconds timeout) const;
};

/// Arranges the handles of a new process, and starts it. It inherits no others.
class Launch {
public:
    explicit Launch(ProgramCall call) : m_call(std::move(call)) {}

    void setStandardStreams(HANDLE in, HANDLE out, HANDLE errors);
    void passOn(const Handle& handle, const std::string& variable);

    /// `flags` are those of CreateProcess.
    Launched start(DWORD flags) const;

private:
    HANDLE inheritableCopyOf(HANDLE handle);

    ProgramCall m_call;
    std::array<HANDLE, 3> m_streams{};
    std::vector<SharedHandle> m_copies;
};

} // namespace ckpt
