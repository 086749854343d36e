#pragma once

#include "model/core/dtype.h"
#include "model/io/bytes.h"

#include <array>

namespace ckpt::kernels {

/// The sums are of each number's distance from `origin`, so a mean of 1e9 does not drown a deviation of 1.
/// With a NaN or an Inf among the numbers, `sumOfSquares` is not finite and the rest means nothing.
struct Moments {
    double origin = 0;
    double min = 0;
    double max = 0;
    double sum = 0;
    double sumOfSquares = 0;
    std::uint64_t zeros = 0;
};

/// Of one batch.
Moments momentsOf(std::span<const float> numbers);
Moments momentsOf(std::span<const double> numbers);
Moments momentsOf(std::span<const std::int8_t> numbers);
Moments momentsOf(std::span<const std::uint8_t> numbers);

/// bfloat16, float16 and the two usual kinds of float8.
bool isNarrowFloat(DType dtype);

constexpr std::size_t narrowRound = 1024;

/// Of any whole number of rounds, aligned for a word. So few digits lose nothing to a mean far from zero.
Moments narrowMomentsOf(DType dtype, ByteSpan elements);

/// The sums of the third and of the fourth powers.
std::array<double, 2> higherPowersOf(std::span<const float> numbers);
std::array<double, 2> higherPowersOf(std::span<const double> numbers);

} // namespace ckpt::kernels
