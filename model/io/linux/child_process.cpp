#include "model/io/child_process.h"

#include "model/io/linux/handle.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <thread>

namespace ckpt {
namespace {

using namespace std::chrono_literals;

class SpawnActions {
public:
    SpawnActions() { ::posix_spawn_file_actions_init(&m_actions); }
    SpawnActions(const SpawnActions&) = delete;
    SpawnActions& operator=(const SpawnActions&) = delete;
    ~SpawnActions() { ::posix_spawn_file_actions_destroy(&m_actions); }

    void silence(int stream) { ::posix_spawn_file_actions_addopen(&m_actions, stream, "/dev/null", O_RDWR, 0); }

    void passOn(const Handle& handle, int target)
    {
        // The copy lies above every target, so that placing one descriptor cannot overwrite the next.
        const SharedHandle copy =
            Handle::adopt(::fcntl(handle.descriptor(), F_DUPFD_CLOEXEC, sharedMemoryDescriptor + 1));
        if (!copy)
            throwSystemError("Cannot start a worker process");
        ::posix_spawn_file_actions_adddup2(&m_actions, copy->descriptor(), target);
        m_copies.push_back(copy);
    }

    const posix_spawn_file_actions_t* get() const { return &m_actions; }

private:
    posix_spawn_file_actions_t m_actions{};
    std::vector<SharedHandle> m_copies;
};

/// How the process ended, if it does so soon. It is left for the caller to reap.
std::optional<siginfo_t> awaitExit(pid_t processId, int attempts = 200)
{
    for (int attempt = 0; attempt < attempts; ++attempt) {
        siginfo_t info = {};
        if (::waitid(P_PID, processId, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
            break;
        if (info.si_pid != 0)
            return info;
        std::this_thread::sleep_for(250us);
    }
    return std::nullopt;
}

} // namespace

struct ChildProcess::Process {
    pid_t id = 0;
};

ChildProcess::ChildProcess(const std::string& program, std::vector<std::string> arguments, const SharedMemory* memory)
    : m_process(std::make_unique<Process>())
{
    std::array<int, 2> ends = {};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throwSystemError("Cannot start " + program);
    m_channel = Channel(Handle::adopt(ends[0]));
    const Handle workerEnd(ends[1]);

    SpawnActions actions;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        actions.silence(stream);
    actions.passOn(workerEnd, channelDescriptor);
    if (memory)
        actions.passOn(memory->handle(), sharedMemoryDescriptor);

    arguments.insert(arguments.begin(), program);
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments)
        pointers.push_back(argument.data());
    pointers.push_back(nullptr);

    errno = ::posix_spawn(&m_process->id, program.c_str(), actions.get(), nullptr, pointers.data(), environ);
    if (errno != 0)
        throwSystemError("Cannot start " + program);
}

ChildProcess::~ChildProcess()
{
    ::kill(m_process->id, SIGKILL);
    // A process that is stuck in a driver outlives SIGKILL, so another thread then waits for it.
    if (awaitExit(m_process->id))
        ::waitpid(m_process->id, nullptr, 0);
    else
        std::thread([processId = m_process->id] { ::waitpid(processId, nullptr, 0); }).detach();
}

ExitCause ChildProcess::exitCause() const
{
    // A process closes its socket before it has finished dying, and on a busy machine long before.
    const std::optional<siginfo_t> exit = awaitExit(m_process->id, 4000);
    switch (exit && exit->si_code != CLD_EXITED ? exit->si_status : 0) {
    case SIGSEGV:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
    case SIGABRT: return ExitCause::Crash;
    case SIGVTALRM: return ExitCause::CpuTimeLimit;
    default: return ExitCause::Other;
    }
}

std::string ChildProcess::describeDeath() const
{
    const std::optional<siginfo_t> exit = awaitExit(m_process->id);
    if (!exit)
        return "The worker process died.";
    if (exit->si_code == CLD_EXITED)
        return "The worker process died with exit code " + std::to_string(exit->si_status) + ".";
    return std::string("The worker process died: ") + ::strsignal(exit->si_status) + ".";
}

std::optional<std::string> findWorker(const std::string& name)
{
    std::error_code ignored;
    const std::string folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
    for (const char* place : {"/", "/../libexec/checkpoint-browser/", "/../bin/"}) {
        std::string path = folder;
        path.append(place).append(name);
        if (::access(path.c_str(), X_OK) == 0)
            return path;
    }
    return std::nullopt;
}

} // namespace ckpt
