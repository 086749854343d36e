#pragma once

#include <string>
#include <string_view>

/// Windows speaks UTF-16. What is not valid in either encoding becomes U+FFFD.
namespace ckpt {

std::wstring toWide(std::string_view text);
std::string fromWide(std::wstring_view text);

/// In the form \\?\C:\…, which may be longer than 260 characters whatever the system's settings are.
std::wstring toWidePath(const std::string& path);

/// As a user would write it, but with forward slashes.
std::string fromWidePath(std::wstring_view path);

/// For a system call that takes a buffer and its size, and returns the size that it needs if that is too small.
std::wstring wideResultOf(const auto& call)
{
    std::wstring text(260, L'\0');
    for (;;) {
        const std::size_t size = call(text.data(), static_cast<unsigned>(text.size()));
        const bool hasFitted = size < text.size();
        text.resize(hasFitted ? size : 2 * size);
        if (hasFitted)
            return text;
    }
}

std::wstring environmentVariable(const wchar_t* name);

} // namespace ckpt
