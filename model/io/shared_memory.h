#pragma once

#include "model/io/bytes.h"
#include "model/io/descriptor.h"

namespace ckpt {

/// Memory that a program and its worker both map. It has no name, and goes with the last of them.
class SharedMemory {
public:
    /// New memory, full of zeros.
    explicit SharedMemory(std::size_t size);

    /// The memory that another process made.
    explicit SharedMemory(Descriptor descriptor);

    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory();

    std::span<std::byte> bytes() const { return m_bytes; }
    int descriptor() const { return m_descriptor.number(); }

private:
    Descriptor m_descriptor;
    std::span<std::byte> m_bytes;
};

} // namespace ckpt
