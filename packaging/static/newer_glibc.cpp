// What the GPU worker and libstdc++ use of glibc that its version 2.17 lacks.

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are glibc's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

char __libc_single_threaded = 0;

pid_t gettid() noexcept
{
    return static_cast<pid_t>(::syscall(SYS_gettid));
}

int memfd_create(const char* name, unsigned flags) noexcept
{
    return static_cast<int>(::syscall(SYS_memfd_create, name, flags));
}

int renameat2(int oldFolder, const char* oldPath, int newFolder, const char* newPath, unsigned flags) noexcept
{
    return static_cast<int>(::syscall(SYS_renameat2, oldFolder, oldPath, newFolder, newPath, flags));
}

int getentropy(void* bytes, std::size_t size)
{
    return ::syscall(SYS_getrandom, bytes, size, 0) < 0 ? -1 : 0;
}

__uint32_t arc4random() noexcept
{
    __uint32_t number = 0;
    if (getentropy(&number, sizeof number) != 0)
        std::abort();
    return number;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
