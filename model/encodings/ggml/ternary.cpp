#include "model/encodings/ggml/block.h"

/// Blocks of 256 weights of -1, 0 or 1, with one float16 scale at the end.
namespace ckpt::encodings::ggml {
namespace {

/// A byte is a fraction of 256 in base three. The first digits of `Count` bytes come before any second one.
template <std::size_t Count>
void setTrits(Block& block, std::size_t first, std::size_t offset, std::size_t digits)
{
    auto fractions = block.bytes<Count>(offset);
    for (std::size_t digit = 0; digit < digits; ++digit) {
        block.setCodes<Count>(first + digit * Count, [&](std::size_t i) { return (fractions[i] * 3 >> 8) - 1; });
        for (std::uint8_t& fraction : fractions)
            fraction *= 3;
    }
}

} // namespace

void unpackTq1(Block& block)
{
    block.setScale(0, 256, block.half(52));
    setTrits<32>(block, 0, 0, 5);
    setTrits<16>(block, 160, 32, 5);
    setTrits<4>(block, 240, 48, 4);
}

void unpackTq2(Block& block)
{
    block.setScale(0, 256, block.half(64));
    for (std::size_t run = 0; run < 8; ++run) {
        const auto packed = block.bytes<32>(32 * (run / 4));
        block.setCodes<32>(32 * run, [&](std::size_t i) { return (packed[i] >> 2 * (run % 4) & 3) - 1; });
    }
}

} // namespace ckpt::encodings::ggml
