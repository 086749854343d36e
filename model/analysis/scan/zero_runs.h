#pragma once

#include "model/analysis/statistics/blocks.h"

namespace ckpt {

/// Elements in a row whose bytes are all zero, counted in the order of the file.
struct ZeroRun {
    std::uint64_t first = 0;
    std::uint64_t end = 0;

    /// The most zeros in a row among the elements near each end. Pruning leaves many, and a download none.
    std::uint64_t gapBefore = 0;
    std::uint64_t gapAfter = 0;
};

/// Where a tensor's long runs of zeros lie.
struct ZeroRuns {
    std::uint64_t rowLength = 0; ///< Elements that a model would set to zero together. 0 for a vector.
    std::vector<ZeroRun> runs{}; ///< In order: the longest few, and any at either end, which may go on in the file.
};

/// Finds the runs of zero bytes in a tensor's blocks. Where there are none, it looks at one word in 256.
class ZeroRunFinder {
public:
    /// Every run of this many bytes is found.
    static constexpr std::uint64_t shortestRun = 4 * kibibyte;

    /// Takes the next block.
    void add(ByteSpan block);

    /// Takes all that `next` has seen, as following what this has.
    void append(const ZeroRunFinder& next);

    /// `values` must be what the blocks came from. It reads a few rows beside each run again.
    ZeroRuns conclude(const TensorReader& values) const;

private:
    void note(ByteRange run);

    std::uint64_t m_size = 0;
    std::vector<ByteRange> m_runs;
};

} // namespace ckpt
