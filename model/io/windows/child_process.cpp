#include "model/io/child_process.h"

#include "model/io/paths.h"
#include "model/io/windows/launch.h"
#include "model/io/windows/pipe.h"

#include <sstream>

namespace ckpt {
namespace {

/// An exception that nothing handled becomes the exit code, with its two highest bits set.
bool isCrash(DWORD exitCode)
{
    return exitCode >> 28 == 0xC;
}

} // namespace

struct ChildProcess::Process : Launched {};

ChildProcess::ChildProcess(const std::string& program, std::vector<std::string> arguments, const SharedMemory* memory)
{
    const auto [ownEnd, workerEnd] = Pipe::makePair();
    m_channel = Channel(ownEnd);

    arguments.insert(arguments.begin(), program);
    Launch launch({std::move(arguments)});
    launch.passOn(*workerEnd, channelVariable);
    if (memory)
        launch.passOn(memory->handle(), sharedMemoryVariable);
    m_process = std::make_unique<Process>(launch.start(DETACHED_PROCESS));
}

ChildProcess::~ChildProcess() = default;

ExitCause ChildProcess::exitCause() const
{
    const DWORD code = m_process->awaitExit(std::chrono::seconds(1)).value_or(0);
    if (code == outOfCpuTime)
        return ExitCause::CpuTimeLimit;
    return isCrash(code) ? ExitCause::Crash : ExitCause::Other;
}

std::string ChildProcess::describeDeath() const
{
    std::ostringstream text;
    text << "The worker process died";
    if (const std::optional<DWORD> code = m_process->awaitExit(std::chrono::seconds(1)))
        text << " with exit code " << std::showbase << (isCrash(*code) ? std::hex : std::dec) << *code;
    return text.str() + ".";
}

std::optional<std::string> findWorker(const std::string& name)
{
    for (const char* place : {"/", "/../bin/"}) {
        if (std::string path = folderOf(ownProgram()).append(place).append(name).append(".exe"); stampOf(path))
            return path;
    }
    return std::nullopt;
}

} // namespace ckpt
