#include "model/encodings/ggml/block.h"
#include "model/encodings/ggml/grids.h"

/// Blocks of 256, in 32 octets. An octet is one or two points of a grid, with signs or a small shift of its own.
namespace ckpt::encodings::ggml {
namespace {

using Octet = std::array<std::int8_t, 8>;

Octet twoBitPoint(std::uint16_t point)
{
    constexpr std::array<std::int8_t, 4> magnitudes = {8, 25, 43};
    Octet octet;
    for (std::size_t i = 0; i < octet.size(); ++i)
        octet[i] = magnitudes[point >> 2 * i & 3];
    return octet;
}

Octet threeBitPoints(std::uint32_t first, std::uint32_t second, const Octet& magnitudes)
{
    Octet octet;
    for (std::size_t i = 0; i < octet.size(); ++i)
        octet[i] = magnitudes[(first | second << 12) >> 3 * i & 7];
    return octet;
}

void setSigned(Block& block, std::size_t octet, const Octet& magnitudes, unsigned signs)
{
    block.setCodes<8>(8 * octet, [&](std::size_t i) { return signs >> i & 1 ? -magnitudes[i] : magnitudes[i]; });
}

/// Seven signs are stored, and the eighth makes the negative ones even in number.
unsigned withParity(unsigned signs)
{
    return (signs & 127) | (std::popcount(signs & 127) & 1U) << 7;
}

/// A word has the signs of four octets, and a factor for their scale in its top nibble.
unsigned signsIn(std::uint32_t word, std::size_t octet)
{
    return withParity(word >> 7 * (octet % 4));
}

float steppedScale(float scale, unsigned factor, float unit)
{
    return scale * (0.5F + static_cast<float>(factor)) * unit;
}

unsigned nibbleAt(const Block& block, std::size_t offset, std::size_t number)
{
    return block.byte(offset + number / 2) >> 4 * (number % 2) & 15;
}

/// Values of -1, 0 or 1, shifted by an eighth. The codes count in eighths, so the scale is divided by 8.
void setShiftedTernary(Block& block, std::size_t octet, std::size_t index, bool isShiftedDown)
{
    const std::uint16_t point = iq1Grid[index];
    block.setCodes<8>(8 * octet,
                      [&](std::size_t i) { return 8 * ((point >> 2 * i & 3) - 1) + (isShiftedDown ? -1 : 1); });
}

} // namespace

void unpackIq1S(Block& block)
{
    for (std::size_t octet = 0; octet < 32; ++octet) {
        const auto high = block.number<std::uint16_t>(34 + 2 * (octet / 4));
        if (octet % 4 == 0)
            block.setScale(8 * octet, 32, block.half(0) * static_cast<float>(2 * (high >> 12 & 7) + 1) / 8);
        setShiftedTernary(block, octet, block.byte(2 + octet) | (high >> 3 * (octet % 4) & 7) << 8, high >> 15);
    }
}

void unpackIq1M(Block& block)
{
    // Four words have four factors each, and their top nibbles together are the float16 scale.
    const auto words = block.number<std::array<std::uint16_t, 4>>(48);
    const float scale =
        Block::halfOf(words[0] >> 12 | words[1] >> 12 << 4 | words[2] >> 12 << 8 | words[3] >> 12 << 12);
    for (std::size_t group = 0; group < 16; ++group)
        block.setScale(16 * group, 16,
                       scale * static_cast<float>(2 * (words[group / 4] >> 3 * (group % 4) & 7) + 1) / 8);
    for (std::size_t octet = 0; octet < 32; ++octet) {
        const unsigned high = nibbleAt(block, 32, octet);
        setShiftedTernary(block, octet, block.byte(octet) | (high & 7) << 8, high >> 3);
    }
}

void unpackIq2Xxs(Block& block)
{
    for (std::size_t octet = 0; octet < 32; ++octet) {
        const std::size_t run = 2 + 8 * (octet / 4);
        const auto word = block.number<std::uint32_t>(run + 4);
        if (octet % 4 == 0)
            block.setScale(8 * octet, 32, steppedScale(block.half(0), word >> 28, 0.25F));
        setSigned(block, octet, twoBitPoint(iq2XxsGrid[block.byte(run + octet % 4)]), signsIn(word, octet));
    }
}

void unpackIq2Xs(Block& block)
{
    for (std::size_t group = 0; group < 16; ++group)
        block.setScale(16 * group, 16, steppedScale(block.half(0), nibbleAt(block, 66, group), 0.25F));
    for (std::size_t octet = 0; octet < 32; ++octet) {
        const auto word = block.number<std::uint16_t>(2 + 2 * octet);
        setSigned(block, octet, twoBitPoint(iq2XsGrid[word & 511]), withParity(word >> 9));
    }
}

void unpackIq2S(Block& block)
{
    for (std::size_t group = 0; group < 16; ++group)
        block.setScale(16 * group, 16, steppedScale(block.half(0), nibbleAt(block, 74, group), 0.25F));
    for (std::size_t octet = 0; octet < 32; ++octet) {
        const int high = block.byte(66 + octet / 4) >> 2 * (octet % 4) & 3;
        setSigned(block, octet, twoBitPoint(iq2SGrid[block.byte(2 + octet) | high << 8]), block.byte(34 + octet));
    }
}

void unpackIq3Xxs(Block& block)
{
    constexpr Octet magnitudes = {4, 12, 20, 28, 36, 44, 52, 62};
    const auto pointAt = [&](std::size_t number) { return iq3XxsGrid[block.byte(2 + number)]; };
    for (std::size_t octet = 0; octet < 32; ++octet) {
        const auto word = block.number<std::uint32_t>(66 + 4 * (octet / 4));
        if (octet % 4 == 0)
            block.setScale(8 * octet, 32, steppedScale(block.half(0), word >> 28, 0.5F));
        setSigned(block, octet, threeBitPoints(pointAt(2 * octet), pointAt(2 * octet + 1), magnitudes),
                  signsIn(word, octet));
    }
}

void unpackIq3S(Block& block)
{
    constexpr Octet magnitudes = {1, 3, 5, 7, 9, 11, 13, 15};
    const auto pointAt = [&](std::size_t number) {
        return iq3SGrid[block.byte(2 + number) | (block.byte(66 + number / 8) >> number % 8 & 1) << 8];
    };
    for (std::size_t run = 0; run < 8; ++run)
        block.setScale(32 * run, 32, block.half(0) * static_cast<float>(1 + 2 * nibbleAt(block, 106, run)));
    for (std::size_t octet = 0; octet < 32; ++octet)
        setSigned(block, octet, threeBitPoints(pointAt(2 * octet), pointAt(2 * octet + 1), magnitudes),
                  block.byte(74 + octet));
}

} // namespace ckpt::encodings::ggml
