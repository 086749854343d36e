#pragma once

#include "model/encodings/expansion.h"
#include "model/io/bytes.h"

#include <algorithm>

namespace ckpt::encodings::ggml {

/// One block's bytes, and the form that all types unpack to: weight = scale * code - minimum. `expansion.h` does the
/// rest. The loops here have fixed lengths, so that the compiler vectorises them.
class Block {
public:
    Block(const std::uint8_t* bytes, std::int8_t* codes, float* scales, float* minimums)
        : m_bytes(bytes), m_codes(codes), m_scales(scales), m_minimums(minimums)
    {
    }

    /// To the next block.
    void advance(std::size_t size, std::size_t length)
    {
        m_bytes += size;
        m_codes += length;
        m_scales += length / groupLength;
        m_minimums += length / groupLength;
    }

    std::uint8_t byte(std::size_t offset) const { return m_bytes[offset]; }

    template <typename Number>
    Number number(std::size_t offset) const
    {
        return load<Number>(std::as_bytes(std::span(m_bytes + offset, sizeof(Number))));
    }

    /// A copy, which the compiler knows that no store of a code can change.
    template <std::size_t Count>
    std::array<std::uint8_t, Count> bytes(std::size_t offset) const
    {
        return number<std::array<std::uint8_t, Count>>(offset);
    }

    float half(std::size_t offset) const { return halfOf(number<std::uint16_t>(offset)); }

    static float halfOf(std::uint16_t pattern)
    {
        const std::uint32_t bits = (pattern & 0x8000U) << 16 | (pattern & 0x7FFFU) << 13;
        if ((pattern & 0x7C00) == 0) // Subnormal.
            return static_cast<float>(pattern & 0x3FF) * (pattern & 0x8000 ? -0x1p-24F : 0x1p-24F);
        return std::bit_cast<float>((pattern & 0x7C00) == 0x7C00 ? bits | 0x7F80'0000 : bits + ((127 - 15) << 23));
    }

    /// Sets `Count` codes from the `first` on to `codeAt(0)`, `codeAt(1)` and so on.
    template <std::size_t Count>
    void setCodes(std::size_t first, const auto& codeAt)
    {
        std::array<std::int8_t, Count> codes;
#pragma GCC unroll 1 // Unrolled first, it would stay scalar.
        for (std::size_t i = 0; i < Count; ++i)
            codes[i] = static_cast<std::int8_t>(codeAt(i));
        std::memcpy(m_codes + first, codes.data(), Count);
    }

    /// `Count` bytes at `offset` hold twice as many codes: the low nibbles, and then the high ones.
    template <std::size_t Count>
    void setNibbles(std::size_t first, std::size_t offset, int bias = 0)
    {
        const auto packed = bytes<Count>(offset);
        setCodes<Count>(first, [&](std::size_t i) { return (packed[i] & 15) + bias; });
        setCodes<Count>(first + Count, [&](std::size_t i) { return (packed[i] >> 4) + bias; });
    }

    /// For `count` codes from the `first` on, which are whole groups.
    void setScale(std::size_t first, std::size_t count, float scale, float minimum = 0)
    {
        std::fill_n(m_scales + first / groupLength, count / groupLength, scale);
        std::fill_n(m_minimums + first / groupLength, count / groupLength, minimum);
    }

private:
    const std::uint8_t* m_bytes;
    std::int8_t* m_codes;
    float* m_scales;
    float* m_minimums;
};

// legacy.cpp
void unpackQ40(Block& block);
void unpackQ41(Block& block);
void unpackQ50(Block& block);
void unpackQ51(Block& block);
void unpackQ80(Block& block);

// k_quants.cpp
void unpackQ2K(Block& block);
void unpackQ3K(Block& block);
void unpackQ4K(Block& block);
void unpackQ5K(Block& block);
void unpackQ6K(Block& block);

// four_bit_levels.cpp
extern const Levels iq4Levels;
extern const Levels doubledE2m1Levels;
void unpackIq4Nl(Block& block);
void unpackIq4Xs(Block& block);
void unpackMxFp4(Block& block);
void unpackNvFp4(Block& block);

// grid_quants.cpp
void unpackIq1S(Block& block);
void unpackIq1M(Block& block);
void unpackIq2Xxs(Block& block);
void unpackIq2Xs(Block& block);
void unpackIq2S(Block& block);
void unpackIq3Xxs(Block& block);
void unpackIq3S(Block& block);

// ternary.cpp
void unpackTq1(Block& block);
void unpackTq2(Block& block);

} // namespace ckpt::encodings::ggml
