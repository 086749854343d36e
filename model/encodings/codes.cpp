#include "model/encodings/codes.h"

#include <algorithm>

namespace ckpt::encodings {
namespace {

void splitNibbles(ByteSpan bytes, NibbleOrder order, std::int8_t* __restrict codes)
{
    const auto split = [&](int firstShift) {
        for (std::size_t i = 0; i < bytes.size(); ++i) {
            codes[2 * i] = std::to_integer<std::int8_t>((bytes[i] >> firstShift) & std::byte{15});
            codes[2 * i + 1] = std::to_integer<std::int8_t>((bytes[i] >> (4 - firstShift)) & std::byte{15});
        }
    };
    if (order == NibbleOrder::LowFirst)
        split(0);
    else
        split(4);
}

} // namespace

Floats nibbles(SharedBytes bytes, const Levels& levels, NibbleOrder order)
{
    return [bytes = std::move(bytes), levels, order](std::uint64_t first, std::span<float> out) {
        constexpr std::size_t batch = 4096;
        const Bytes packed = bytes->read({first / 2, (first % 2 + out.size() + 1) / 2});
        std::array<std::int8_t, batch + 2> codes;
        for (std::size_t done = 0; done < out.size(); done += batch) {
            const std::size_t count = std::min(batch, out.size() - done);
            splitNibbles(ByteSpan(packed).subspan(done / 2, (first % 2 + count + 1) / 2), order, codes.data());
            lookUpLevels(std::span(codes).subspan(first % 2, count), levels, &out[done]);
        }
    };
}

Floats bitRows(SharedBytes bytes, const BitRows& layout)
{
    if (layout.bits == 4 && layout.length == 2 * layout.rowBytes) {
        Levels levels;
        std::ranges::generate(levels, [level = layout.offset]() mutable { return static_cast<float>(level++); });
        return nibbles(std::move(bytes), levels);
    }
    return [bytes = std::move(bytes), layout](std::uint64_t first, std::span<float> out) {
        const auto bitOf = [&](std::uint64_t element) {
            return element / layout.length * layout.rowBytes * 8 + element % layout.length * layout.bits;
        };
        const std::uint64_t start = bitOf(first) / 8;
        Bytes packed = bytes->read({start, (bitOf(first + out.size() - 1) + layout.bits + 7) / 8 - start});
        packed.emplace_back(); // Each code is taken from two bytes.
        forEachRow(layout.length, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            std::uint64_t bit = bitOf(row * layout.length + column) - 8 * start;
            for (float& code : part) {
                const int field = (load<std::uint16_t>(packed, bit / 8) >> (bit % 8)) & ((1 << layout.bits) - 1);
                code = static_cast<float>(field + layout.offset);
                bit += layout.bits;
            }
        });
    };
}

Floats bitColumns(SharedBytes words, unsigned bits, std::uint64_t width, int offset)
{
    return [words = std::move(words), bits, width, offset](std::uint64_t first, std::span<float> out) {
        const std::uint64_t last = first + out.size() - 1;
        const bool isOneRow = first / width == last / width;
        const std::uint64_t start = first / width * bits / 32 * width + (isOneRow ? first % width : 0);
        const std::uint64_t end = (last / width * bits + bits - 1) / 32 * width + (isOneRow ? last % width + 1 : width);
        std::vector<std::uint32_t> packed(end - start);
        words->read(start * 4, std::as_writable_bytes(std::span(packed)));
        forEachRow(width, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            const unsigned shift = row * bits % 32;
            const std::uint32_t* low = &packed[row * bits / 32 * width + column - start];
            // A code that stays in its word takes nothing from `high`, since the mask leaves that out.
            const std::uint32_t* high = shift + bits > 32 ? low + width : low;
            const unsigned highShift = std::min(32 - shift, 31U);
            for (std::size_t i = 0; i < part.size(); ++i) {
                const std::uint32_t field = (low[i] >> shift | high[i] << highShift) & ((1U << bits) - 1);
                part[i] = static_cast<float>(static_cast<int>(field) + offset);
            }
        });
    };
}

} // namespace ckpt::encodings
