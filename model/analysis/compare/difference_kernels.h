#pragma once

#include <cstdint>
#include <span>

namespace ckpt::kernels {

/// With a NaN or an Inf among the numbers, a sum of squares is not finite and the rest means nothing.
struct PairSums {
    double squaresA;
    double squaresB;
    double squaredGaps;
    double products;
    double widestGap;
    double largestA; ///< In magnitude. These two are found for doubles only.
    double largestB;
    std::uint64_t beyondTolerance; ///< Where |b - a| > absolute + relative * |a|.
};

PairSums pairSumsOf(std::span<const float> a, std::span<const float> b, double absolute, double relative);
PairSums pairSumsOf(std::span<const double> a, std::span<const double> b, double absolute, double relative);

} // namespace ckpt::kernels
