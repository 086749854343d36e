#include "model/encodings/ggml/block.h"

/// Blocks of 32 with one float16 scale. The types that end in 1 add a second float16 to each weight.
namespace ckpt::encodings::ggml {
namespace {

/// A word of fifth bits, and then the nibbles.
void setFiveBitCodes(Block& block, std::size_t offset, int bias)
{
    // Multiplying copies a byte of the word eight times, and the mask keeps another bit of each copy.
    std::array<std::uint64_t, 4> spread;
    for (std::size_t i = 0; i < spread.size(); ++i)
        spread[i] = block.byte(offset + i) * 0x0101'0101'0101'0101ULL & 0x8040'2010'0804'0201ULL;
    const auto fifth = std::bit_cast<std::array<std::uint8_t, 32>>(spread);
    const auto low = block.bytes<16>(offset + 4);
    block.setCodes<16>(0, [&](std::size_t i) { return (low[i] & 15) + (fifth[i] ? 16 : 0) + bias; });
    block.setCodes<16>(16, [&](std::size_t i) { return (low[i] >> 4) + (fifth[16 + i] ? 16 : 0) + bias; });
}

} // namespace

void unpackQ40(Block& block)
{
    block.setScale(0, 32, block.half(0));
    block.setNibbles<16>(0, 2, -8);
}

void unpackQ41(Block& block)
{
    block.setScale(0, 32, block.half(0), -block.half(2));
    block.setNibbles<16>(0, 4);
}

void unpackQ50(Block& block)
{
    block.setScale(0, 32, block.half(0));
    setFiveBitCodes(block, 2, -16);
}

void unpackQ51(Block& block)
{
    block.setScale(0, 32, block.half(0), -block.half(2));
    setFiveBitCodes(block, 4, 0);
}

void unpackQ80(Block& block)
{
    const auto codes = block.bytes<32>(2);
    block.setScale(0, 32, block.half(0));
    block.setCodes<32>(0, [&](std::size_t i) { return codes[i]; });
}

} // namespace ckpt::encodings::ggml
