#pragma once

#include "model/core/dtype.h"

#include <array>

/// The inner loops, in SIMD. The best instruction set that the processor has is chosen at run time.
namespace ckpt::kernels {

/// The most numbers in one call. It keeps a batch in the first-level cache, and bounds the error of `Moments`.
constexpr std::size_t batchSize = 4096;

/// float16 or bfloat16 to float32, exactly.
void widenHalves(DType dtype, std::span<const std::uint16_t> patterns, float* out);

/// A number's place is (number - low) * scale in fixed point. Its bin is the whole part of that, unless the place is
/// within `margin` of a whole number.
struct FloatBins {
    float low;
    float scale;
    std::int32_t count;
    int fractionBits;    ///< With the bits of `count`, they fill a float's 23.
    std::int32_t margin; ///< In units of the last of them.
    bool inPairs;        ///< Two numbers share one code: the first's bin * (count + 1) + the second's.
};

/// The codes of some numbers' bins, in no order. A number outside the bins or near an edge is `doubtful`, and has the
/// bin `count` or none.
struct BinCodes {
    static constexpr std::size_t room = batchSize + 64; ///< A whole vector is stored even where a part of it counts.

    alignas(64) std::array<std::int32_t, room> codes;
    std::array<float, room> doubtful;
    std::size_t codeCount;
    std::size_t doubtfulCount;
};

void assignBins(std::span<const float> numbers, const FloatBins& bins, BinCodes& binned);

} // namespace ckpt::kernels
