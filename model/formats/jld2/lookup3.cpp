#include "model/formats/jld2/lookup3.h"

#include <array>

namespace ckpt::jld2 {
namespace {

constexpr std::size_t blockSize = 12;

/// Each step rotates the three words, so that they need no indexing and stay in registers.
struct State {
    std::uint32_t a;
    std::uint32_t b;
    std::uint32_t c;

    void absorb(ByteSpan block)
    {
        a += load<std::uint32_t>(block, 0);
        b += load<std::uint32_t>(block, 4);
        c += load<std::uint32_t>(block, 8);
    }

    State mixed(int rotation) const { return {b, c + b, (a - c) ^ std::rotl(c, rotation)}; }
    State finished(int rotation) const { return {b, (c ^ b) - std::rotl(b, rotation), a}; }
};

} // namespace

std::uint32_t lookup3(ByteSpan bytes)
{
    const std::uint32_t seed = 0xDEADBEEF + static_cast<std::uint32_t>(bytes.size());
    if (bytes.empty())
        return seed;

    State state = {seed, seed, seed};
    for (; bytes.size() > blockSize; bytes = bytes.subspan(blockSize)) {
        state.absorb(bytes);
        state = state.mixed(4).mixed(6).mixed(8).mixed(16).mixed(19).mixed(4);
    }
    std::array<std::byte, blockSize> last = {};
    std::memcpy(last.data(), bytes.data(), bytes.size());
    state.absorb(last);
    return state.finished(14).finished(11).finished(25).finished(16).finished(4).finished(14).finished(24).b;
}

} // namespace ckpt::jld2
