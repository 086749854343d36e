#include "model/encodings/ggml/block.h"
#include "model/values/element.h"

/// Nibbles that stand for unevenly spaced levels.
namespace ckpt::encodings::ggml {

const Levels iq4Levels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

/// ggml keeps E2M1 as integers, so it halves the scales, and has no -0.
const Levels doubledE2m1Levels = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

void unpackIq4Nl(Block& block)
{
    block.setScale(0, 32, block.half(0));
    block.setNibbles<16>(0, 2);
}

void unpackIq4Xs(Block& block)
{
    const float scale = block.half(0);
    for (std::size_t run = 0; run < 8; ++run) {
        const int low = block.byte(4 + run / 2) >> 4 * (run % 2) & 15;
        const int high = block.number<std::uint16_t>(2) >> 2 * run & 3;
        block.setScale(32 * run, 32, scale * static_cast<float>((low | high << 4) - 32));
        block.setNibbles<16>(32 * run, 8 + 16 * run);
    }
}

void unpackMxFp4(Block& block)
{
    // Unlike E8M0 elsewhere, 255 is a number here and not NaN.
    const std::uint32_t exponent = block.byte(0);
    block.setScale(0, 32, std::bit_cast<float>(exponent < 2 ? 0x20'0000U << exponent : (exponent - 1) << 23));
    block.setNibbles<16>(0, 1);
}

void unpackNvFp4(Block& block)
{
    // The scales are E4M3 with no sign, and no NaN: ggml reads 0x7F as 0, and 0xFF as the next step after 448.
    static const std::span<const double> e4m3 = patternValues(DType::Float8E4M3Fn);
    for (std::size_t group = 0; group < 4; ++group) {
        const std::uint8_t pattern = block.byte(group);
        const double scale = (pattern & 0x7F) == 0x7F ? (pattern >> 7) * 480 : e4m3[pattern & 0x7F];
        block.setScale(16 * group, 16, static_cast<float>(scale / 2));
        block.setNibbles<8>(16 * group, 4 + 8 * group);
    }
}

} // namespace ckpt::encodings::ggml
