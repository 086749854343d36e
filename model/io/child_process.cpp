#include "model/io/child_process.h"

#include "model/io/error.h"
#include "model/io/paths.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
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

    void passOn(const std::vector<int>& descriptors)
    {
        // Copies above the target numbers come first, so that placing one cannot clobber the next.
        const int firstFree = Channel::workerDescriptor + static_cast<int>(descriptors.size());
        int target = Channel::workerDescriptor;
        for (const int descriptor : descriptors) {
            const Descriptor& copy = m_copies.emplace_back(::fcntl(descriptor, F_DUPFD_CLOEXEC, firstFree));
            if (!copy)
                throwSystemError("Cannot start a worker process");
            ::posix_spawn_file_actions_adddup2(&m_actions, copy.number(), target++);
        }
    }

    const posix_spawn_file_actions_t* get() const { return &m_actions; }

private:
    posix_spawn_file_actions_t m_actions{};
    std::vector<Descriptor> m_copies;
};

/// How the process ended, if it does so soon. It is left for the caller to reap.
std::optional<siginfo_t> awaitExit(int processId, int attempts = 200)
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

ChildProcess::ChildProcess(const std::string& program, std::vector<std::string> arguments,
                           const std::vector<int>& sharedDescriptors)
{
    std::array<int, 2> ends = {};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throwSystemError("Cannot start " + program);
    m_channel = Channel(Descriptor(ends[0]));
    const Descriptor workerEnd(ends[1]);

    std::vector<int> descriptors = sharedDescriptors;
    descriptors.insert(descriptors.begin(), workerEnd.number());
    SpawnActions actions;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        actions.silence(stream);
    actions.passOn(descriptors);

    arguments.insert(arguments.begin(), program);
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments)
        pointers.push_back(argument.data());
    pointers.push_back(nullptr);

    errno = ::posix_spawn(&m_processId, program.c_str(), actions.get(), nullptr, pointers.data(), environ);
    if (errno != 0)
        throwSystemError("Cannot start " + program);
}

ChildProcess::~ChildProcess()
{
    ::kill(m_processId, SIGKILL);
    // A process that is stuck in a driver outlives SIGKILL, and must not take us with it.
    if (awaitExit(m_processId))
        ::waitpid(m_processId, nullptr, 0);
    else
        std::thread([processId = m_processId] { ::waitpid(processId, nullptr, 0); }).detach();
}

Bytes ChildProcess::receive(const Patience& patience)
{
    if (std::optional<Bytes> message = m_channel.receive(patience))
        return std::move(*message);
    throw Error(ErrorKind::WorkerFailed, describeDeath());
}

std::optional<int> ChildProcess::fatalSignal() const
{
    // A process closes its socket before it has finished dying, and on a busy machine long before.
    const std::optional<siginfo_t> exit = awaitExit(m_processId, 4000);
    return exit && exit->si_code != CLD_EXITED ? std::optional(exit->si_status) : std::nullopt;
}

std::string ChildProcess::describeDeath() const
{
    const std::optional<siginfo_t> exit = awaitExit(m_processId);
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

void limitOwnMemory([[maybe_unused]] std::uint64_t bytes)
{
    const rlimit noCore = {0, 0};
    ::setrlimit(RLIMIT_CORE, &noCore);
#ifndef CKPT_SANITIZED // Sanitizers reserve terabytes of addresses.
    const rlimit memory = {bytes, bytes};
    ::setrlimit(RLIMIT_AS, &memory);
#endif
}

} // namespace ckpt
