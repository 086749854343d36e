#include "model/io/read_latency.h"

#include <algorithm>
#include <atomic>

namespace ckpt {
namespace {

/// The slow reads less the quick ones. A busy processor interrupts only a few reads, so it does not rise for that.
std::atomic<int> slowReadsLead = 0;

constexpr int leadWhenSlow = 3;
constexpr int greatestLead = 32;

} // namespace

bool readsAreSlow()
{
    return slowReadsLead.load(std::memory_order_relaxed) >= leadWhenSlow;
}

void noteRead(std::uint64_t bytes, std::chrono::nanoseconds duration)
{
    // The page cache gives several bytes in a nanosecond.
    const bool isSlow = duration > std::chrono::microseconds(200) + std::chrono::nanoseconds(bytes);
    const int before = slowReadsLead.load(std::memory_order_relaxed);
    if (const int after = std::clamp(before + (isSlow ? 1 : -1), 0, greatestLead); after != before)
        slowReadsLead.store(after, std::memory_order_relaxed); // A count that another thread overwrites is no loss.
}

} // namespace ckpt
