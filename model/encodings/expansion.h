#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

/// The inner loops that turn codes into weights, in SIMD. The best instruction set is chosen at run time.
namespace ckpt::encodings {

/// What the sixteen values of a nibble stand for.
using Levels = std::array<float, 16>;

constexpr Levels e2m1Levels = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6};

/// Every block encoding shares a scale among this many codes, or among a multiple of it.
constexpr std::size_t groupLength = 16;

/// `out[i] = scales[g] * codes[i] - minimums[g]`, for whole groups.
void expandCodes(std::span<const std::int8_t> codes, const float* scales, const float* minimums, float* out);

/// `out[i] = scales[g] * levels[codes[i]]`, for whole groups.
void expandLevels(std::span<const std::int8_t> codes, const Levels& levels, const float* scales, float* out);

/// Two neighbours to a byte.
struct Nibbles {
    Levels levels{};
    bool isHighFirst = false;
};

/// `out[i] = scales[i / runLength] * levels[nibble i]`, for whole runs of a multiple of 8.
void expandNibbles(std::span<const std::byte> packed, const Nibbles& nibbles, std::size_t runLength,
                   const float* scales, float* out);

/// Multiplies each run of `values` by the next of `scales`. The first run has `firstLength`, and the last may be short.
void scaleRuns(std::span<float> values, std::size_t firstLength, std::size_t length, const float* scales);

} // namespace ckpt::encodings
