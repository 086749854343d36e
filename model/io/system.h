#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ckpt {

/// The cores that this process may run on, which a cluster's scheduler sets lower than the machine's.
unsigned usableCores();

/// Lowers the priority of this thread, and on Linux of those that it starts, below that of the main one.
void lowerThreadPriority();

/// Gives freed memory back to the system. The allocator keeps it for the thread that had it, where the next job, on
/// another thread, cannot use it.
void releaseFreedMemory();

/// What this user may still write to the file system of `folder`, if it says.
std::optional<std::uint64_t> freeBytesIn(const std::string& folder);

} // namespace ckpt
