#pragma once

#include "model/io/handle.h"

#include <unistd.h>

namespace ckpt {

/// Owns a file descriptor.
class Handle {
public:
    explicit Handle(int descriptor) : m_descriptor(descriptor) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() { ::close(m_descriptor); }

    /// Takes the result of a system call. Null if that failed.
    static SharedHandle adopt(int result) { return result < 0 ? nullptr : std::make_shared<const Handle>(result); }

    int descriptor() const { return m_descriptor; }

private:
    int m_descriptor;
};

// Where a worker finds what its `ChildProcess` passed on.
constexpr int channelDescriptor = 3;
constexpr int sharedMemoryDescriptor = 4;

} // namespace ckpt
