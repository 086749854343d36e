#include "model/io/paths.h"
#include "tests/support/platform.h"

#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>

namespace ckpt::test {

std::string makePipe(const std::string& folder)
{
    std::string path = joinPath(folder, "pipe");
    ::mkfifo(path.c_str(), 0600);
    return path;
}

int nicenessOfThisThread()
{
    return ::getpriority(PRIO_PROCESS, ::gettid());
}

bool lockForWriting(int descriptor)
{
    return ::flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

std::vector<int> ownWorkers()
{
    std::ifstream list("/proc/thread-self/children");
    return {std::istream_iterator<int>(list), {}};
}

void endWorker(int worker, ExitCause cause)
{
    switch (cause) {
    case ExitCause::Crash: ::kill(worker, SIGABRT); break;
    case ExitCause::CpuTimeLimit: ::kill(worker, SIGVTALRM); break;
    case ExitCause::Other: ::kill(worker, SIGKILL); break;
    }
}

} // namespace ckpt::test
