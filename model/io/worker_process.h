#pragma once

#include "model/io/channel.h"
#include "model/io/shared_memory.h"

/// For a program that a `ChildProcess` has started.
namespace ckpt {

/// Each of these two may be called once.
Channel channelToParent();
SharedMemory memorySharedByParent();

/// Allocations past `bytes` then fail, and a crash leaves no core file.
void limitOwnMemory(std::uint64_t bytes);

/// Whether an allocation, also one inside a C library, has failed on this thread since this was last asked.
bool ranOutOfMemory();

/// Ends this process once it has computed for `time` more, unless this is called again first. Waiting does not count,
/// so a slow disk or a busy machine cannot use the time up.
void limitOwnCpuTime(std::chrono::seconds time);

} // namespace ckpt
