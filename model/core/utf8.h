#pragma once

#include <cstdint>
#include <string>

namespace ckpt {

/// A number beyond Unicode becomes U+FFFD. A lone surrogate is kept, as pickle keeps it.
inline void appendUtf8(std::string& text, std::uint32_t codePoint)
{
    if (codePoint < 0x80) {
        text.push_back(static_cast<char>(codePoint));
        return;
    }
    if (codePoint > 0x10FFFF)
        codePoint = 0xFFFD;
    const int continuations = 1 + (codePoint >= 0x800) + (codePoint >= 0x10000);
    text.push_back(static_cast<char>(0xFF80U >> continuations | codePoint >> 6 * continuations));
    for (int i = continuations - 1; i >= 0; --i)
        text.push_back(static_cast<char>(0x80 | (codePoint >> 6 * i & 0x3F)));
}

} // namespace ckpt
