#pragma once

#include "model/core/dtype.h"

#include <vector>

/// The inner loops, in SIMD. The best instruction set that the processor has is chosen at run time.
namespace ckpt::kernels {

/// The most numbers in one call. It keeps a batch in the first-level cache, and bounds the error of `Moments`.
constexpr std::size_t batchSize = 4096;

/// The sums are of each number's distance from the first, so a mean of 1e9 does not drown a deviation of 1.
/// With a NaN or an Inf among the numbers, `sumOfSquares` is not finite and the rest means nothing.
struct Moments {
    double min;
    double max;
    double sum;
    double sumOfSquares;
    std::uint64_t zeros;
};

Moments momentsOf(std::span<const float> numbers);
Moments momentsOf(std::span<const double> numbers);

/// float16 or bfloat16 to float32, exactly.
void widenHalves(DType dtype, std::span<const std::uint16_t> patterns, float* out);

/// A number's bin is the whole part of (number - low) * scale, unless that is within `margin` of a whole number.
struct FloatBins {
    float low;
    float scale;
    float margin;
    std::int32_t count;
};

/// A number outside the bins or near an edge gets the bin `count`, and is appended to `doubtful`.
void guessBins(std::span<const float> numbers, const FloatBins& bins, std::int32_t* out, std::vector<float>& doubtful);

} // namespace ckpt::kernels
