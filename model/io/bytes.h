#pragma once

#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

namespace ckpt {

static_assert(std::endian::native == std::endian::little, "Numbers are copied from little-endian files as they are.");

using Bytes = std::vector<std::byte>;
using ByteSpan = std::span<const std::byte>;

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t mebibyte = 1024 * kibibyte;
constexpr std::uint64_t gibibyte = 1024 * mebibyte;

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    std::uint64_t end() const { return offset + size; }
    bool operator==(const ByteRange&) const = default;
    static auto fields(auto& self) { return std::tie(self.offset, self.size); }
};

inline ByteSpan asBytes(std::string_view text)
{
    return std::as_bytes(std::span(text));
}

inline std::string_view asText(ByteSpan bytes)
{
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The little-endian number at `offset`, which need not be aligned. The caller has checked the bounds.
template <typename Number>
Number load(ByteSpan bytes, std::size_t offset = 0)
{
    assert(offset <= bytes.size() && sizeof(Number) <= bytes.size() - offset);
    Number number{};
    std::memcpy(&number, bytes.data() + offset, sizeof number);
    return number;
}

} // namespace ckpt
