#pragma once

#include "model/analysis/scan/scan_results.h"
#include "model/values/tensor_reader.h"

namespace ckpt {

/// Finds the runs of zero bytes in a tensor's blocks. Where there are none, it looks at one word in 256.
class ZeroRunFinder {
public:
    /// Every run of this many bytes is found.
    static constexpr std::uint64_t shortestRun = 4 * kibibyte;

    /// Call it for each block, in order.
    void add(ByteSpan block);

    /// Adds the runs of `next`, whose blocks follow the last of this one.
    void append(const ZeroRunFinder& next);

    /// `values` must be what the blocks came from. It reads a few rows beside each run again.
    ZeroRuns conclude(const TensorReader& values) const;

private:
    void note(ByteRange run);

    std::uint64_t m_size = 0;
    std::vector<ByteRange> m_runs;
};

} // namespace ckpt
