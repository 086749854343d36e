#include "model/io/worker_process.h"

#include "model/io/error.h"
#include "model/io/windows/launch.h"
#include "model/io/windows/pipe.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

namespace ckpt {
namespace {

using Ticks = std::chrono::duration<std::uint64_t, std::ratio<1, 10'000'000>>;

HANDLE handlePassedIn(const char* variable)
{
    const char* number = std::getenv(variable);
    if (!number)
        throw Error(ErrorKind::Refused, "This program was not started as a worker.");
    return ::ULongToHandle(std::stoul(number));
}

/// With no dialog, debugger or report, for which the parent would wait.
void endWith(DWORD exitCode)
{
    ::TerminateProcess(::GetCurrentProcess(), exitCode);
}

Ticks ownCpuTime()
{
    FILETIME other = {};
    FILETIME user = {};
    ::GetProcessTimes(::GetCurrentProcess(), &other, &other, &other, &user);
    return Ticks(std::uint64_t{user.dwHighDateTime} << 32 | user.dwLowDateTime);
}

} // namespace

Channel channelToParent()
{
    return Channel(Handle::adopt<Pipe>(handlePassedIn(channelVariable)));
}

SharedMemory memorySharedByParent()
{
    return SharedMemory(Handle::adopt(handlePassedIn(sharedMemoryVariable)));
}

void limitOwnMemory(std::uint64_t bytes)
{
    ::SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* crash) -> LONG {
        endWith(crash->ExceptionRecord->ExceptionCode);
        return EXCEPTION_EXECUTE_HANDLER;
    });
    std::signal(SIGABRT, [](int /*number*/) { endWith(STATUS_STACK_BUFFER_OVERRUN); }); // As in Microsoft's runtime.

    const Handle job(::CreateJobObjectW(nullptr, nullptr)); // It lasts for as long as it has a process.
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.ProcessMemoryLimit = bytes};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY;
    ::SetInformationJobObject(job.raw(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    ::AssignProcessToJobObject(job.raw(), ::GetCurrentProcess());
}

bool ranOutOfMemory()
{
    return std::exchange(errno, 0) == ENOMEM;
}

void limitOwnCpuTime(std::chrono::seconds time)
{
    // A job's own limit on time is checked only every few seconds.
    static std::atomic<Ticks> end;
    static std::once_flag isWatched;
    end = time == std::chrono::seconds(0) ? Ticks::max() : ownCpuTime() + Ticks(time);
    std::call_once(isWatched, [] {
        std::thread([] {
            while (ownCpuTime() < end.load())
                std::this_thread::sleep_for(std::chrono::milliseconds(200));
            endWith(outOfCpuTime);
        }).detach();
    });
}

} // namespace ckpt
