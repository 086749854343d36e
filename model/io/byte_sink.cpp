#include "model/io/byte_sink.h"

#include <algorithm>
#include <array>

namespace ckpt {

void ByteSink::writeZeros(std::uint64_t count)
{
    static constexpr std::array<std::byte, 4 * kibibyte> zeros = {};
    while (count > 0) {
        const std::uint64_t step = std::min<std::uint64_t>(count, zeros.size());
        write(std::span(zeros).first(step));
        count -= step;
    }
}

void ByteSink::copy(const ByteSource& source, ByteRange range)
{
    source.require(range);
    if (range.size >= mebibyte && clone(source, range))
        return;
    Bytes block(std::min(range.size, source.preferredReadSize()));
    for (std::uint64_t offset = range.offset; offset < range.end(); offset += block.size()) {
        block.resize(std::min<std::uint64_t>(block.size(), range.end() - offset));
        source.read(offset, block);
        write(block);
    }
}

void MemorySink::write(ByteSpan bytes)
{
    m_bytes.insert(m_bytes.end(), bytes.begin(), bytes.end());
}

void MemorySink::overwrite(std::uint64_t offset, ByteSpan bytes)
{
    assert(offset + bytes.size() <= m_bytes.size());
    std::ranges::copy(bytes, m_bytes.data() + offset);
}

} // namespace ckpt
