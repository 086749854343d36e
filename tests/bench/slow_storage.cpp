// Preloaded, this adds 2 ms to each open and each read, as a file server does.

#include <dlfcn.h>
#include <sys/types.h>

#include <chrono>
#include <thread>

namespace {

template <typename Result, typename... Arguments>
Result afterDelay(const char* name, Arguments... arguments)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

} // namespace

// The C library's headers declare these names in their own way, so they are given only to the linker.
int slowOpen(const char* path, int flags, mode_t mode) __asm__("open");
ssize_t slowRead(int file, void* out, std::size_t size, off_t offset) __asm__("pread");

int slowOpen(const char* path, int flags, mode_t mode)
{
    return afterDelay<int>("open", path, flags, mode);
}

ssize_t slowRead(int file, void* out, std::size_t size, off_t offset)
{
    return afterDelay<ssize_t>("pread", file, out, size, offset);
}
