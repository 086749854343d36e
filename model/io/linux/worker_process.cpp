#include "model/io/worker_process.h"

#include "model/io/linux/handle.h"

#include <sys/resource.h>
#include <sys/time.h>

#include <cerrno>
#include <utility>

namespace ckpt {

Channel channelToParent()
{
    return Channel(Handle::adopt(channelDescriptor));
}

SharedMemory memorySharedByParent()
{
    return SharedMemory(Handle::adopt(sharedMemoryDescriptor));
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

bool ranOutOfMemory()
{
    return std::exchange(errno, 0) == ENOMEM;
}

void limitOwnCpuTime(std::chrono::seconds time)
{
    const itimerval timer = {.it_interval = {}, .it_value = {.tv_sec = time.count(), .tv_usec = 0}};
    ::setitimer(ITIMER_VIRTUAL, &timer, nullptr); // It raises SIGVTALRM.
}

} // namespace ckpt
