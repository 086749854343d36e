#include "model/encodings/ggml/block.h"

#include <utility>

/// Blocks of 256, in eight runs of 32. Each group of 16 or 32 has a small integer that multiplies the block's scale.
namespace ckpt::encodings::ggml {
namespace {

/// Calls `visit` with each run's number as a constant, since shifting bytes by a variable does not vectorise well.
void forEachRun(const auto& visit)
{
    [&]<std::size_t... Run>(std::index_sequence<Run...>) {
        (visit(std::integral_constant<std::size_t, Run>()), ...);
    }(std::make_index_sequence<8>());
}

/// In 64 bytes, four runs share each half, two bits to a code.
int twoBitsOf(const std::array<std::uint8_t, 64>& bytes, std::size_t run, std::size_t i)
{
    return bytes[32 * (run / 4) + i] >> 2 * (run % 4) & 3;
}

/// Q4_K and Q5_K: two float16, and a six-bit factor of each for every run.
void setScalesAndMinimums(Block& block)
{
    const float scale = block.half(0);
    const float minimum = block.half(2);
    const auto packed = block.bytes<12>(4);
    const auto set = [&](std::size_t run, int ofScale, int ofMinimum) {
        block.setScale(32 * run, 32, scale * static_cast<float>(ofScale), minimum * static_cast<float>(ofMinimum));
    };
    for (std::size_t run = 0; run < 4; ++run) {
        set(run, packed[run] & 63, packed[run + 4] & 63);
        set(run + 4, (packed[run + 8] & 15) | packed[run] >> 6 << 4, packed[run + 8] >> 4 | packed[run + 4] >> 6 << 4);
    }
}

} // namespace

void unpackQ2K(Block& block)
{
    const float scale = block.half(80);
    const float minimum = block.half(82);
    for (std::size_t group = 0; group < 16; ++group) {
        const std::uint8_t factors = block.byte(group);
        block.setScale(16 * group, 16, scale * static_cast<float>(factors & 15),
                       minimum * static_cast<float>(factors >> 4));
    }
    const auto codes = block.bytes<64>(16);
    forEachRun(
        [&](auto run) { block.setCodes<32>(32 * run, [&](std::size_t i) { return twoBitsOf(codes, run, i); }); });
}

void unpackQ3K(Block& block)
{
    const float scale = block.half(108);
    for (std::size_t group = 0; group < 16; ++group) {
        const int low = block.byte(96 + group % 8) >> 4 * (group / 8) & 15;
        const int high = block.byte(104 + group % 4) >> 2 * (group / 4) & 3;
        block.setScale(16 * group, 16, scale * static_cast<float>((low | high << 4) - 32));
    }
    const auto high = block.bytes<32>(0);
    const auto low = block.bytes<64>(32);
    forEachRun([&](auto run) {
        block.setCodes<32>(32 * run,
                           [&](std::size_t i) { return twoBitsOf(low, run, i) - (high[i] & 1 << run ? 0 : 4); });
    });
}

void unpackQ4K(Block& block)
{
    setScalesAndMinimums(block);
    for (std::size_t pair = 0; pair < 4; ++pair)
        block.setNibbles<32>(64 * pair, 16 + 32 * pair);
}

void unpackQ5K(Block& block)
{
    setScalesAndMinimums(block);
    const auto high = block.bytes<32>(16);
    forEachRun([&](auto run) {
        const auto low = block.bytes<32>(48 + 32 * (run / 2));
        block.setCodes<32>(
            32 * run, [&](std::size_t i) { return (low[i] >> 4 * (run % 2) & 15) | (high[i] & 1 << run ? 16 : 0); });
    });
}

void unpackQ6K(Block& block)
{
    const float scale = block.half(208);
    const auto factors = block.number<std::array<std::int8_t, 16>>(192);
    for (std::size_t group = 0; group < 16; ++group)
        block.setScale(16 * group, 16, scale * static_cast<float>(factors[group]));
    const auto high = block.bytes<64>(128);
    forEachRun([&](auto run) {
        const auto low = block.bytes<32>(64 * (run / 4) + 32 * (run % 2));
        block.setCodes<32>(32 * run, [&](std::size_t i) {
            return ((low[i] >> 4 * (run / 2 % 2) & 15) | twoBitsOf(high, run, i) << 4) - 32;
        });
    });
}

} // namespace ckpt::encodings::ggml
