#include "model/codecs/compression/crc32.h"

#include <libdeflate.h>
#include <zlib.h>

namespace ckpt {

std::uint32_t crc32Of(ByteSpan bytes, std::uint32_t soFar)
{
    // libdeflate takes a null pointer as a request to start over.
    return bytes.empty() ? soFar : libdeflate_crc32(soFar, bytes.data(), bytes.size());
}

std::uint32_t joinCrc32(std::uint32_t first, std::uint32_t second, std::uint64_t secondSize)
{
    return static_cast<std::uint32_t>(crc32_combine(first, second, static_cast<z_off_t>(secondSize)));
}

} // namespace ckpt
