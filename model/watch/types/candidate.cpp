#include "model/watch/types/candidate.h"

#include <algorithm>

namespace ckpt::watch {

std::uint64_t Candidate::size() const
{
    std::uint64_t total = 0;
    for (const WatchedFile& file : files)
        total += file.stamp ? file.stamp->size : 0;
    return total;
}

std::int64_t Candidate::modifiedNanoseconds() const
{
    std::int64_t latest = 0;
    for (const WatchedFile& file : files)
        latest = std::max(latest, file.stamp ? file.stamp->modifiedNanoseconds : 0);
    return latest;
}

} // namespace ckpt::watch
