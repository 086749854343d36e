#pragma once

#include <cstdint>
#include <string_view>

namespace ckpt {

/// The polynomial of a 32-bit checksum.
enum class CrcKind : std::uint8_t { Zip, Castagnoli };

constexpr CrcKind lastOf(CrcKind /*tag*/)
{
    return CrcKind::Castagnoli;
}

constexpr std::string_view nameOf(CrcKind kind)
{
    return kind == CrcKind::Zip ? "CRC-32" : "CRC-32C";
}

} // namespace ckpt
