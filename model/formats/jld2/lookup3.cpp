#include "model/formats/jld2/lookup3.h"

#include <algorithm>
#include <array>

namespace ckpt::jld2 {

std::uint32_t lookup3(ByteSpan bytes)
{
    constexpr std::size_t blockSize = 12;
    std::array<std::uint32_t, 3> state = {};
    state.fill(0xDEADBEEF + static_cast<std::uint32_t>(bytes.size()));
    const auto word = [&](std::size_t i) -> std::uint32_t& { return state.at(i % state.size()); };
    const auto absorb = [&](ByteSpan block) {
        std::array<std::uint32_t, 3> words = {};
        std::memcpy(words.data(), block.data(), block.size());
        std::ranges::transform(state, words, state.begin(), std::plus());
    };

    for (; bytes.size() > blockSize; bytes = bytes.subspan(blockSize)) {
        absorb(bytes.first(blockSize));
        std::size_t i = 0;
        for (const int rotation : {4, 6, 8, 16, 19, 4}) {
            word(i) = (word(i) - word(i + 2)) ^ std::rotl(word(i + 2), rotation);
            word(i + 2) += word(i + 1);
            ++i;
        }
    }
    if (bytes.empty())
        return state.back();

    absorb(bytes);
    std::size_t i = 2;
    for (const int rotation : {14, 11, 25, 16, 4, 14, 24}) {
        word(i) = (word(i) ^ word(i + 2)) - std::rotl(word(i + 2), rotation);
        ++i;
    }
    return state.back();
}

} // namespace ckpt::jld2
