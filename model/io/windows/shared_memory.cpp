#include "model/io/shared_memory.h"

#include "model/io/error.h"
#include "model/io/windows/handle.h"

namespace ckpt {
namespace {

SharedHandle createMemory(std::size_t size)
{
    SharedHandle memory =
        Handle::adopt(::CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE,
                                           static_cast<DWORD>(size >> 32), static_cast<DWORD>(size), nullptr));
    if (!memory)
        throwSystemError("Cannot create memory to share with a worker process");
    return memory;
}

} // namespace

SharedMemory::SharedMemory(std::size_t size) : SharedMemory(createMemory(size))
{
    m_bytes = m_bytes.first(size);
}

/// The other process sees the size rounded up to whole pages.
SharedMemory::SharedMemory(SharedHandle handle) : m_handle(std::move(handle))
{
    void* start = ::MapViewOfFile(m_handle->raw(), FILE_MAP_WRITE, 0, 0, 0);
    MEMORY_BASIC_INFORMATION region = {};
    if (!start || ::VirtualQuery(start, &region, sizeof region) == 0)
        throwSystemError("Cannot map the memory that is shared with a worker process");
    m_bytes = {static_cast<std::byte*>(start), region.RegionSize};
}

SharedMemory::~SharedMemory()
{
    ::UnmapViewOfFile(m_bytes.data());
}

} // namespace ckpt
