#include "model/codecs/compression/crc32.h"

#include "model/io/error.h"

#include <libdeflate.h>
#include <zlib.h>

namespace ckpt {

std::uint32_t crc32Of(ByteSpan bytes, std::uint32_t soFar)
{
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
