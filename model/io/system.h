#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

namespace ckpt {

/// The cores that this process may run on, which a cluster's scheduler sets lower than the machine's.
unsigned usableCores();

/// Lowers the priority of this thread, and of those that it starts, below that of the main one.
void giveWayToMainThread();

/// What this user may still write to the file system of `folder`, if it says.
std::optional<std::uint64_t> freeBytesIn(const std::string& folder);

/// From the root, without "." and "..". Links are left as they are.
std::string absolutePath(const std::string& path);

bool isTerminal(int descriptor);

/// From now on Ctrl-C, SIGTERM and SIGHUP request a stop through the token; a second one ends the process.
/// A file size limit then fails a write instead of killing us. Call it before any thread starts.
std::stop_token stopOnInterrupt();

/// If one of those signals came, ends the process by it, so that a shell's loop stops too.
void exitIfInterrupted();

} // namespace ckpt
