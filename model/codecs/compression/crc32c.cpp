#include "model/codecs/compression/crc32.h"

#include <boost/crc.hpp>

#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

// Debian's libraries for this checksum cannot be linked statically, and Boost's tables are far slower than a disk.
namespace ckpt {
namespace {

/// Polynomials are written with x^0 as the top bit, as the checksum has them.
constexpr std::uint32_t castagnoli = 0x82F6'3B78;
constexpr std::uint32_t polynomialOne = 0x8000'0000;

constexpr std::uint32_t productOf(std::uint32_t a, std::uint32_t b)
{
    std::uint32_t product = 0;
    for (std::uint32_t term = polynomialOne; term != 0; term >>= 1) {
        product ^= (a & term) != 0 ? b : 0;
        b = (b >> 1) ^ ((b & 1) != 0 ? castagnoli : 0);
    }
    return product;
}

/// What a checksum is multiplied by when this many bytes follow it.
constexpr std::uint32_t factorFor(std::uint64_t bytes)
{
    std::uint32_t factor = polynomialOne;
    for (std::uint32_t power = polynomialOne >> 8; bytes > 0; bytes /= 2, power = productOf(power, power)) {
        if (bytes % 2 == 1)
            factor = productOf(factor, power);
    }
    return factor;
}

#ifdef __x86_64__
/// The instruction takes three cycles and can start in each, so three runs are summed at once. Returns what is left.
[[gnu::target("sse4.2")]] ByteSpan sumInThreeLanes(ByteSpan bytes, std::uint32_t& sum)
{
    constexpr std::size_t lane = 4 * kibibyte;
    constexpr std::uint32_t laneFactor = factorFor(lane);
    const auto wordAt = [&](std::size_t offset) {
        std::uint64_t word = 0;
        std::memcpy(&word, &bytes[offset], sizeof word);
        return word;
    };
    const auto narrow = [](std::uint64_t state) { return static_cast<std::uint32_t>(state); };

    std::uint64_t first = ~sum;
    for (; bytes.size() >= 3 * lane; bytes = bytes.subspan(3 * lane)) {
        std::uint64_t second = 0;
        std::uint64_t third = 0;
        for (std::size_t at = 0; at < lane; at += 8) {
            first = _mm_crc32_u64(first, wordAt(at));
            second = _mm_crc32_u64(second, wordAt(lane + at));
            third = _mm_crc32_u64(third, wordAt(2 * lane + at));
        }
        first = productOf(productOf(narrow(first), laneFactor) ^ narrow(second), laneFactor) ^ third;
    }
    for (; bytes.size() >= 8; bytes = bytes.subspan(8))
        first = _mm_crc32_u64(first, wordAt(0));
    sum = ~narrow(first);
    return bytes;
}
#endif

} // namespace

std::uint32_t crc32cOf(ByteSpan bytes, std::uint32_t soFar)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        bytes = sumInThreeLanes(bytes, soFar);
#endif
    boost::crc_optimal<32, 0x1EDC'6F41, 0xFFFF'FFFF, 0xFFFF'FFFF, true, true> rest;
    rest.process_bytes(bytes.data(), bytes.size());
    return joinCrc32c(soFar, rest.checksum(), bytes.size());
}

std::uint32_t joinCrc32c(std::uint32_t first, std::uint32_t second, std::uint64_t secondSize)
{
    return productOf(first, factorFor(secondSize)) ^ second;
}

} // namespace ckpt
