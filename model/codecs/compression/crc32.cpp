#include "model/codecs/compression/crc32.h"

#include "model/io/error.h"

#include <libdeflate.h>
#include <zlib.h>

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace ckpt {
namespace {

#ifdef __x86_64__
/// Twice as fast as Debian's libdeflate, which predates the wide carry-less product. It folds all whole rows into one
/// with the same checksum, and returns the bytes that are left.
[[gnu::target("avx2,vpclmulqdq")]] ByteSpan foldInRows(ByteSpan bytes, std::uint32_t& sum)
{
    constexpr std::size_t row = 4 * sizeof(__m256i);
    // x^(1024 - 32) and x^(1024 + 32) modulo the polynomial, reflected.
    const __m256i factors = _mm256_set_epi64x(0x1'4A7F'E880, 0x1'E88E'F372, 0x1'4A7F'E880, 0x1'E88E'F372);
    __m256i folded[4]; // NOLINT(*-avoid-c-arrays): a template would drop the type's attributes.
    std::memcpy(&folded, bytes.data(), row);
    folded[0] ^= _mm256_set_epi64x(0, 0, 0, ~sum);
    for (bytes = bytes.subspan(row); bytes.size() >= row; bytes = bytes.subspan(row)) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < 4; ++i) {
            folded[i] = _mm256_clmulepi64_epi128(folded[i], factors, 0x00) ^
                        _mm256_clmulepi64_epi128(folded[i], factors, 0x11) ^
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes.data()) + i);
        }
    }
    sum = libdeflate_crc32(UINT32_MAX, &folded, row);
    return bytes;
}
#endif

} // namespace

std::uint32_t crc32Of(ByteSpan bytes, std::uint32_t soFar)
{
#ifdef __x86_64__
    if (bytes.size() >= kibibyte && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq"))
        bytes = foldInRows(bytes, soFar);
#endif
    // libdeflate takes a null pointer as a request to start over.
    return bytes.empty() ? soFar : libdeflate_crc32(soFar, bytes.data(), bytes.size());
}

std::uint32_t crc32Of(const ByteSource& bytes, const std::stop_token& stop)
{
    std::uint32_t sum = 0;
    for (std::uint64_t offset = 0; offset < bytes.size(); offset += mebibyte) {
        throwIfCancelled(stop);
        sum = crc32Of(bytes.read({offset, std::min(mebibyte, bytes.size() - offset)}), sum);
    }
    return sum;
}

std::uint32_t joinCrc32(std::uint32_t first, std::uint32_t second, std::uint64_t secondSize)
{
    return static_cast<std::uint32_t>(crc32_combine(first, second, static_cast<z_off_t>(secondSize)));
}

std::uint32_t crcOf(CrcKind kind, ByteSpan bytes, std::uint32_t soFar)
{
    return kind == CrcKind::Zip ? crc32Of(bytes, soFar) : crc32cOf(bytes, soFar);
}

std::uint32_t joinCrcs(CrcKind kind, std::uint32_t first, std::uint32_t second, std::uint64_t secondSize)
{
    return kind == CrcKind::Zip ? joinCrc32(first, second, secondSize) : joinCrc32c(first, second, secondSize);
}

} // namespace ckpt
