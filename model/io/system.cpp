#include "model/io/system.h"

#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

namespace ckpt {
namespace {

std::atomic<int> caughtSignal = 0;
sem_t interruption;

void onInterrupt(int number)
{
    caughtSignal = number;
    ::sem_post(&interruption); // One of the few calls that a handler may make.
}

} // namespace

unsigned usableCores()
{
    cpu_set_t cores;
    if (::sched_getaffinity(0, sizeof cores, &cores) == 0)
        return CPU_COUNT(&cores);
    return std::max(std::thread::hardware_concurrency(), 1U);
}

void giveWayToMainThread()
{
    // On Linux each thread has a priority of its own. Failing to lower it costs only smoothness.
    constexpr int step = 5;
    ::setpriority(PRIO_PROCESS, ::gettid(), ::getpriority(PRIO_PROCESS, ::getpid()) + step);
}

std::optional<std::uint64_t> freeBytesIn(const std::string& folder)
{
    struct statvfs status = {};
    if (::statvfs(folder.c_str(), &status) != 0 || status.f_blocks == 0)
        return std::nullopt;
    return status.f_bavail * status.f_frsize;
}

std::string absolutePath(const std::string& path)
{
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).lexically_normal();
}

bool isTerminal(int descriptor)
{
    return ::isatty(descriptor) == 1;
}

std::stop_token stopOnInterrupt()
{
    ::sem_init(&interruption, 0, 0);
    std::stop_source source;
    std::thread([source]() mutable {
        while (::sem_wait(&interruption) != 0) {
        }
        source.request_stop();
    }).detach();

    struct sigaction action = {};
    action.sa_handler = onInterrupt;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction inherited = {};
        ::sigaction(number, nullptr, &inherited);
        if (number != SIGHUP || inherited.sa_handler != SIG_IGN) // nohup has the last word.
            ::sigaction(number, &action, nullptr);
    }
    std::signal(SIGXFSZ, SIG_IGN);
    return source.get_token();
}

void exitIfInterrupted()
{
    if (caughtSignal != 0)
        std::raise(caughtSignal);
}

} // namespace ckpt
