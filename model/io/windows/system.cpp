#include "model/io/system.h"

#include "model/io/windows/wide.h"

#include <malloc.h>
#include <windows.h>

#include <algorithm>
#include <bit>
#include <thread>

namespace ckpt {

unsigned usableCores()
{
    DWORD_PTR own = 0;
    DWORD_PTR all = 0;
    ::GetProcessAffinityMask(::GetCurrentProcess(), &own, &all);
    return own != 0 ? std::popcount(own) : std::max(std::thread::hardware_concurrency(), 1U);
}

void lowerThreadPriority()
{
    // New threads do not inherit it here. Windows itself raises the window's thread whenever input arrives.
    ::SetThreadPriority(::GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL);
}

void releaseFreedMemory()
{
    ::_heapmin();
}

std::optional<std::uint64_t> freeBytesIn(const std::string& folder)
{
    ULARGE_INTEGER available = {};
    if (!::GetDiskFreeSpaceExW(toWidePath(folder + "/").c_str(), &available, nullptr, nullptr))
        return std::nullopt;
    return available.QuadPart;
}

} // namespace ckpt
