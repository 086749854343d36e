#include "model/encodings/codes.h"

#include "model/encodings/scaling.h"

#include <algorithm>

namespace ckpt::encodings {

Floats lookedUp(SharedBytes bytes, const std::array<float, 256>& table)
{
    return [bytes = std::move(bytes), table](std::uint64_t first, std::span<float> out) {
        std::ranges::transform(readPacked(*bytes, {first, out.size()}), out.begin(),
                               [&](std::byte code) { return table[std::to_integer<std::size_t>(code)]; });
    };
}

Floats nibbles(SharedBytes bytes, const Nibbles& meaning)
{
    return [bytes = std::move(bytes), meaning](std::uint64_t first, std::span<float> out) {
        const ByteSpan packed = readPacked(*bytes, {first / 2, (first % 2 + out.size() + 1) / 2});
        const std::size_t lead = first % 2;
        const std::size_t inWords = (out.size() - lead) / 8 * 8;
        const float one = 1;
        expandNibbles(packed.subspan(lead, inWords / 2), meaning, inWords, &one, out.subspan(lead).data());
        const auto setAlone = [&](std::size_t i) {
            const bool isHigh = ((lead + i) % 2 == 0) == meaning.isHighFirst;
            out[i] = meaning.levels[std::to_integer<std::size_t>(packed[(lead + i) / 2]) >> (isHigh ? 4 : 0) & 15];
        };
        setAlone(0);
        for (std::size_t i = lead + inWords; i < out.size(); ++i)
            setAlone(i);
    };
}

Floats scaledNibbles(SharedBytes bytes, const Nibbles& meaning, std::uint64_t runLength, Floats scales)
{
    const Tiling tiling = {.columns = 2 * bytes->size(), .tileColumns = runLength};
    const Floats inTwoSteps = scaledByTile(nibbles(bytes, meaning), tiling, {scales});
    return [=, bytes = std::move(bytes), scales = std::move(scales)](std::uint64_t first, std::span<float> out) {
        if (runLength % 8 != 0 || first % runLength != 0 || out.size() % runLength != 0) {
            inTwoSteps(first, out);
            return;
        }
        std::vector<float> ofRuns(out.size() / runLength);
        scales(first / runLength, ofRuns);
        expandNibbles(readPacked(*bytes, {first / 2, out.size() / 2}), meaning, runLength, ofRuns.data(), out.data());
    };
}

Floats bitRows(SharedBytes bytes, const BitRows& layout)
{
    if (layout.bits == 4 && layout.length == 2 * layout.rowBytes) {
        Levels levels;
        std::ranges::generate(levels, [level = layout.offset]() mutable { return static_cast<float>(level++); });
        return nibbles(std::move(bytes), {levels});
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
