#include "model/formats/safetensors/shift.h"

#include <algorithm>

namespace ckpt::safetensors {
namespace {

constexpr std::uint64_t mostSamples = 256;

/// The highest byte, less the sign, of each of the `count` floats that end at `end`. Within a tensor they are alike.
std::vector<std::uint8_t> exponentsBefore(const ByteSource& file, std::uint64_t end, std::uint64_t count, DType dtype)
{
    const std::uint64_t width = sizeOf(dtype);
    const Bytes bytes = file.read({end - count * width, count * width});
    std::vector<std::uint8_t> exponents;
    for (std::uint64_t at = width - 1; at < bytes.size(); at += width)
        exponents.push_back(load<std::uint8_t>(bytes, at) & 0x7FU);
    return exponents;
}

} // namespace

bool looksShifted(const ByteSource& file, ByteRange last, DType dtype)
{
    if (dtype != DType::Float16 && dtype != DType::BFloat16 && dtype != DType::Float32 && dtype != DType::Float64)
        return false;
    const std::uint64_t count = std::min(last.size / sizeOf(dtype), mostSamples);
    const std::uint64_t extra = file.size() - last.end();
    const std::vector<std::uint8_t> asPlaced = exponentsBefore(file, last.end(), count, dtype);

    // Read out of step, a quarter of all floats are huge.
    const auto isHuge = [](std::uint8_t exponent) { return exponent >= 0x60; };
    if (extra % sizeOf(dtype) != 0)
        return std::ranges::any_of(asPlaced, isHuge) &&
               std::ranges::none_of(exponentsBefore(file, file.size(), count, dtype), isHuge);

    // Read in step, the extra bytes are more values like those before them.
    const std::vector<std::uint8_t> after =
        exponentsBefore(file, file.size(), std::min(extra / sizeOf(dtype), mostSamples), dtype);
    const auto isFamiliar = [&](std::uint8_t exponent) {
        return exponent != 0 && std::ranges::count(asPlaced, exponent) > 0;
    };
    return after.size() >= 4 && 4 * std::ranges::count_if(after, isFamiliar) > 3 * std::ssize(after) &&
           std::ranges::none_of(after, isHuge);
}

} // namespace ckpt::safetensors
