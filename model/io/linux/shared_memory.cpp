#include "model/io/shared_memory.h"

#include "model/io/error.h"
#include "model/io/linux/handle.h"
#include "model/io/native.h"

#include <sys/mman.h>

namespace ckpt {
namespace {

/// Unlike /dev/shm, which containers keep small, this is bounded only by the process's memory.
SharedHandle createMemory(std::size_t size)
{
    SharedHandle memory = Handle::adopt(::memfd_create("checkpoint-browser", MFD_CLOEXEC));
    if (!memory || ::ftruncate(memory->descriptor(), static_cast<off_t>(size)) != 0)
        throwSystemError("Cannot create memory to share with a worker process");
    return memory;
}

} // namespace

SharedMemory::SharedMemory(std::size_t size) : SharedMemory(createMemory(size)) {}

SharedMemory::SharedMemory(SharedHandle handle) : m_handle(std::move(handle))
{
    const std::size_t size = native::stampOf(*m_handle).value_or(FileStamp()).size;
    void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, m_handle->descriptor(), 0);
    if (start == MAP_FAILED)
        throwSystemError("Cannot map the memory that is shared with a worker process");
    m_bytes = {static_cast<std::byte*>(start), size};
}

SharedMemory::~SharedMemory()
{
    ::munmap(m_bytes.data(), m_bytes.size());
}

} // namespace ckpt
