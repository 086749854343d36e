#pragma once

#include "model/io/child_process.h"

/// What the tests need of the system, beyond model/io and Qt.
namespace ckpt::test {

#ifdef _WIN32
constexpr bool isWindows = true;
#else
constexpr bool isWindows = false;
#endif

constexpr auto linksNeedPrivilege = "Making a symbolic link takes a privilege on Windows, and Wine makes none.";

/// Where a pipe has a path, and where a device has one.
std::string makePipe(const std::string& folder);
constexpr auto devicePath = isWindows ? "NUL" : "/dev/zero";

/// A higher number is a lower priority.
int nicenessOfThisThread();

/// Locks an open file as libhdf5 does before it writes. On Windows that is not at all.
bool lockForWriting(int descriptor);

/// The processes that this thread has started.
std::vector<int> ownWorkers();

/// Ends a worker so that its parent sees this cause.
void endWorker(int worker, ExitCause cause);

} // namespace ckpt::test
