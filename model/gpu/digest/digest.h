#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define CKPT_HOST_DEVICE __host__ __device__
#else
#define CKPT_HOST_DEVICE
#endif

/// The arithmetic that the kernel and the host share. nvcc reads this as C++17.
///
/// It is all on integers, so the two must agree to the bit, in whatever order threads take the elements.
namespace ckpt::gpu {

/// How to class and order the bit patterns of a dtype without decoding them.
struct Encoding {
    std::uint64_t signBit;      ///< 0 without a sign.
    std::uint64_t negativeFlip; ///< The bits to flip in a negative number, so that patterns sort as values do.
    std::uint64_t lastFinite;   ///< The largest pattern, sign aside, that is a finite number.
    std::uint64_t lastNumber;   ///< The same with Inf. Above it is NaN.
    std::uint32_t size;         ///< 1, 2, 4 or 8 bytes.
    bool negativeZeroIsNan;
};

/// Some elements of one tensor. One block of threads digests them.
struct Piece {
    Encoding encoding;
    std::uint64_t firstWord; ///< Where they lie in their tensor, in words of 8 bytes.
    std::uint32_t offset;    ///< Where they lie in their batch. A multiple of 8.
    std::uint32_t size;      ///< In bytes. Zeros follow, up to a multiple of 8.
};

/// It has no initialisers, since a variable in a block's shared memory may not.
struct Digest {
    std::uint64_t checksum;
    std::uint64_t nan;
    std::uint64_t inf;
    std::uint64_t lowestRank; ///< Of the finite elements. Above `highestRank` if there are none.
    std::uint64_t highestRank;
};

constexpr std::uint32_t threadsPerPiece = 256;
constexpr std::uint32_t wordSize = sizeof(std::uint64_t);

CKPT_HOST_DEVICE inline Digest emptyDigest()
{
    return {0, 0, 0, UINT64_MAX, 0};
}

CKPT_HOST_DEVICE inline Digest merged(const Digest& a, const Digest& b)
{
    return {a.checksum + b.checksum, a.nan + b.nan, a.inf + b.inf,
            a.lowestRank < b.lowestRank ? a.lowestRank : b.lowestRank,
            a.highestRank > b.highestRank ? a.highestRank : b.highestRank};
}

/// A word's term in the checksum. Each step can be undone, so one changed word always changes the sum.
/// The constants are SplitMix64's.
CKPT_HOST_DEVICE inline std::uint64_t checksumTerm(std::uint64_t word, std::uint64_t position)
{
    word += (position + 1) * 0x9E3779B97F4A7C15ULL;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL;
    return word ^ (word >> 31);
}

/// All but the checksum, for the elements `first`, `first + step` and so on. It has no branches, so that it vectorises.
template <typename Pattern>
CKPT_HOST_DEVICE Digest classifyShare(const Piece& piece, const std::byte* batch, std::size_t first, std::size_t step)
{
    const auto* elements = reinterpret_cast<const Pattern*>(batch + piece.offset);
    const auto signBit = static_cast<Pattern>(piece.encoding.signBit);
    const auto negativeFlip = static_cast<Pattern>(piece.encoding.negativeFlip);
    const auto lastFinite = static_cast<Pattern>(piece.encoding.lastFinite);
    const auto lastNumber = static_cast<Pattern>(piece.encoding.lastNumber);
    const Pattern negativeZeroIsNan = piece.encoding.negativeZeroIsNan ? 1 : 0;
    const auto allOnes = static_cast<Pattern>(UINT64_MAX);

    std::uint32_t count = 0;
    std::uint32_t nan = 0;
    std::uint32_t nonFinite = 0;
    Pattern lowest = allOnes;
    Pattern highest = 0;
    for (std::size_t i = first; i < piece.size / sizeof(Pattern); i += step) {
        const Pattern bits = elements[i];
        const auto magnitude = static_cast<Pattern>(bits & ~signBit);
        const auto isNan = static_cast<Pattern>((magnitude > lastNumber) | (negativeZeroIsNan & (bits == signBit)));
        const auto isNonFinite = static_cast<Pattern>(isNan | (magnitude > lastFinite));
        const auto rank = static_cast<Pattern>(bits ^ (bits == magnitude ? signBit : negativeFlip));

        // A non-finite element stands in as the highest rank for the minimum, and as the lowest for the maximum.
        const auto mask = static_cast<Pattern>(0 - isNonFinite);
        const auto low = static_cast<Pattern>(rank | mask);
        const auto high = static_cast<Pattern>(rank & ~mask);
        lowest = low < lowest ? low : lowest;
        highest = high > highest ? high : highest;
        nan += static_cast<std::uint32_t>(isNan);
        nonFinite += static_cast<std::uint32_t>(isNonFinite);
        ++count;
    }
    return {0, nan, nonFinite - nan, nonFinite == count ? UINT64_MAX : lowest, highest};
}

/// What thread `thread` of `threads` makes of a piece. Merging all their shares gives the piece's digest.
CKPT_HOST_DEVICE inline Digest digestShare(const Piece& piece, const std::byte* batch, std::size_t thread,
                                           std::size_t threads)
{
    Digest digest = emptyDigest();
    switch (piece.encoding.size) {
    case 1: digest = classifyShare<std::uint8_t>(piece, batch, thread, threads); break;
    case 2: digest = classifyShare<std::uint16_t>(piece, batch, thread, threads); break;
    case 4: digest = classifyShare<std::uint32_t>(piece, batch, thread, threads); break;
    default: digest = classifyShare<std::uint64_t>(piece, batch, thread, threads);
    }
    const auto* words = reinterpret_cast<const std::uint64_t*>(batch + piece.offset);
    for (std::size_t i = thread; i * wordSize < piece.size; i += threads)
        digest.checksum += checksumTerm(words[i], piece.firstWord + i);
    return digest;
}

} // namespace ckpt::gpu
