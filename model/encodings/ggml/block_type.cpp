#include "model/encodings/ggml/block_type.h"

#include "model/encodings/ggml/block.h"

namespace ckpt::encodings::ggml {
namespace {

/// Weights that are unpacked before they are expanded. It is a multiple of every block's length.
constexpr std::size_t batchLength = 2048;

/// A template, since a call for each block of 32 would cost as much as unpacking it.
template <void (*Unpack)(Block&)>
[[gnu::flatten]] void unpackEach(const BlockType& type, Block block, std::size_t count)
{
    for (const auto [size, length] = std::pair(type.size, type.length); count > 0; --count, block.advance(size, length))
        Unpack(block);
}

void decodeBlocks(const BlockType& type, ByteSpan blocks, float* out)
{
    alignas(64) std::array<std::int8_t, batchLength> codes;
    std::array<float, batchLength / groupLength> scales;
    std::array<float, batchLength / groupLength> minimums;
    while (!blocks.empty()) {
        const std::size_t blockCount = std::min(batchLength / type.length, blocks.size() / type.size);
        const std::size_t count = blockCount * type.length;
        type.unpack(
            type, {reinterpret_cast<const std::uint8_t*>(blocks.data()), codes.data(), scales.data(), minimums.data()},
            blockCount);
        blocks = blocks.subspan(blockCount * type.size);
        if (type.levels)
            expandLevels(std::span(codes).first(count), *type.levels, scales.data(), out);
        else
            expandCodes(std::span(codes).first(count), scales.data(), minimums.data(), out);
        out += count;
    }
}

void swapWideFields(const BlockType& type, std::span<std::byte> blocks)
{
    for (; !blocks.empty(); blocks = blocks.subspan(type.size)) {
        for (const ByteRange field : *type.wideFields)
            std::ranges::reverse(blocks.subspan(field.offset, field.size));
    }
}

} // namespace

std::span<const BlockType> allBlockTypes()
{
    using Fields = std::vector<ByteRange>;
    static const std::vector<BlockType> types = {
        {2, "Q4_0", 32, 18, unpackEach<unpackQ40>, 0.086, Fields{{0, 2}}},
        {3, "Q4_1", 32, 20, unpackEach<unpackQ41>, 0.078, Fields{{0, 2}, {2, 2}}},
        {6, "Q5_0", 32, 22, unpackEach<unpackQ50>, 0.043, Fields{{0, 2}, {2, 4}}},
        {7, "Q5_1", 32, 24, unpackEach<unpackQ51>, 0.038, Fields{{0, 2}, {2, 2}, {4, 4}}},
        {8, "Q8_0", 32, 34, unpackEach<unpackQ80>, 0.0054, Fields{{0, 2}}},
        {9, "Q8_1", 32, 36},
        {10, "Q2_K", 256, 84, unpackEach<unpackQ2K>, 0.30, Fields{{80, 2}, {82, 2}}},
        {11, "Q3_K", 256, 110, unpackEach<unpackQ3K>, 0.15, Fields{{108, 2}}},
        {12, "Q4_K", 256, 144, unpackEach<unpackQ4K>, 0.071, Fields{{0, 2}, {2, 2}}},
        {13, "Q5_K", 256, 176, unpackEach<unpackQ5K>, 0.036, Fields{{0, 2}, {2, 2}}},
        {14, "Q6_K", 256, 210, unpackEach<unpackQ6K>, 0.018, Fields{{208, 2}}},
        {15, "Q8_K", 256, 292},
        {16, "IQ2_XXS", 256, 66, unpackEach<unpackIq2Xxs>, 0.35},
        {17, "IQ2_XS", 256, 74, unpackEach<unpackIq2Xs>, 0.30},
        {18, "IQ3_XXS", 256, 98, unpackEach<unpackIq3Xxs>, 0.21},
        {19, "IQ1_S", 256, 50, unpackEach<unpackIq1S>, 0.47},
        {20, "IQ4_NL", 32, 18, unpackEach<unpackIq4Nl>, 0.076, Fields{{0, 2}}, &iq4Levels},
        {21, "IQ3_S", 256, 110, unpackEach<unpackIq3S>, 0.17},
        {22, "IQ2_S", 256, 82, unpackEach<unpackIq2S>, 0.27},
        {23, "IQ4_XS", 256, 136, unpackEach<unpackIq4Xs>, 0.077, Fields{{0, 2}, {2, 2}}, &iq4Levels},
        {29, "IQ1_M", 256, 56, unpackEach<unpackIq1M>, 0.44},
        {34, "TQ1_0", 256, 54, unpackEach<unpackTq1>, 0.81, Fields{{52, 2}}},
        {35, "TQ2_0", 256, 66, unpackEach<unpackTq2>, 0.81, Fields{{64, 2}}},
        {39, "MXFP4", 32, 17, unpackEach<unpackMxFp4>, 0.115, Fields{}, &doubledE2m1Levels},
        {40, "NVFP4", 64, 36, unpackEach<unpackNvFp4>, 0.095, Fields{}, &doubledE2m1Levels},
        {41, "Q1_0", 128, 18},
    };
    return types;
}

const BlockType* blockTypeOf(std::uint32_t id)
{
    const auto type = std::ranges::find(allBlockTypes(), id, &BlockType::id);
    return type == allBlockTypes().end() ? nullptr : &*type;
}

Floats decoded(const BlockType& type, SharedBytes blocks, std::endian byteOrder)
{
    return [&type, blocks = std::move(blocks), byteOrder](std::uint64_t first, std::span<float> out) {
        const std::size_t lead = first % type.length;
        const std::size_t count = (lead + out.size() + type.length - 1) / type.length;
        const std::span<std::byte> bytes = readPacked(*blocks, {first / type.length * type.size, count * type.size});
        if (byteOrder == std::endian::big)
            swapWideFields(type, bytes);
        if (count * type.length == out.size()) {
            decodeBlocks(type, bytes, out.data());
            return;
        }
        std::vector<float> whole(count * type.length);
        decodeBlocks(type, bytes, whole.data());
        std::ranges::copy(std::span(whole).subspan(lead, out.size()), out.begin());
    };
}

} // namespace ckpt::encodings::ggml
