#pragma once

#include "model/io/bytes.h"
#include "model/io/handle.h"

namespace ckpt {

/// Memory that a program and its worker both map. It has no name, and goes with the last of them.
class SharedMemory {
public:
    /// New memory, full of zeros.
    explicit SharedMemory(std::size_t size);

    /// The memory that another process made.
    explicit SharedMemory(SharedHandle handle);

    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory();

    std::span<std::byte> bytes() const { return m_bytes; }
    const Handle& handle() const { return *m_handle; }

private:
    SharedHandle m_handle;
    std::span<std::byte> m_bytes;
};

} // namespace ckpt
