#include "model/formats/contract/zeros.h"

#include "model/io/error.h"

#include <algorithm>

namespace ckpt {

ByteRange zerosAround(const ByteSource& file, std::uint64_t offset, const std::stop_token& stop)
{
    constexpr std::uint64_t blockSize = 16 * kibibyte;
    std::uint64_t first = offset;
    for (bool goesOn = true; goesOn && first > 0;) {
        throwIfCancelled(stop);
        const std::uint64_t count = std::min(first, blockSize);
        const Bytes block = file.read({first - count, count});
        const std::size_t last = asText(block).find_last_not_of('\0');
        goesOn = last == std::string_view::npos;
        first -= goesOn ? count : count - last - 1;
    }
    std::uint64_t end = offset;
    for (bool goesOn = true; goesOn && end < file.size();) {
        throwIfCancelled(stop);
        const Bytes block = file.read({end, std::min(file.size() - end, blockSize)});
        const std::size_t next = asText(block).find_first_not_of('\0');
        goesOn = next == std::string_view::npos;
        end += goesOn ? block.size() : next;
    }
    return {first, end - first};
}

} // namespace ckpt
