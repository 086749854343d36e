#include "model/io/windows/launch.h"
#include "tests/support/platform.h"

#include <tlhelp32.h>

namespace ckpt::test {

std::string makePipe(const std::string& /*folder*/)
{
    std::string path = R"(\\.\pipe\checkpoint-browser-test-)" + std::to_string(::GetCurrentProcessId());
    for (int instance = 0; instance < 20; ++instance) // Each look at it uses one up. They go with the process.
        ::CreateNamedPipeA(path.c_str(), PIPE_ACCESS_DUPLEX, 0, PIPE_UNLIMITED_INSTANCES, 0, 0, 0, nullptr);
    return path;
}

int nicenessOfThisThread()
{
    return -5 * ::GetThreadPriority(::GetCurrentThread());
}

bool lockForWriting(int /*descriptor*/)
{
    return true;
}

std::vector<int> ownWorkers()
{
    const Handle snapshot(::CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
    std::vector<int> workers;
    PROCESSENTRY32W process = {.dwSize = sizeof process};
    for (bool isThere = ::Process32FirstW(snapshot.raw(), &process); isThere;
         isThere = ::Process32NextW(snapshot.raw(), &process)) {
        if (process.th32ParentProcessID == ::GetCurrentProcessId() &&
            std::wstring_view(process.szExeFile).ends_with(L"-worker.exe"))
            workers.push_back(static_cast<int>(process.th32ProcessID));
    }
    return workers;
}

void endWorker(int worker, ExitCause cause)
{
    const Handle process(::OpenProcess(PROCESS_TERMINATE, FALSE, worker));
    switch (cause) {
    case ExitCause::Crash: ::TerminateProcess(process.raw(), STATUS_ACCESS_VIOLATION); break;
    case ExitCause::CpuTimeLimit: ::TerminateProcess(process.raw(), outOfCpuTime); break;
    case ExitCause::Other: ::TerminateProcess(process.raw(), 1); break;
    }
}

} // namespace ckpt::test
