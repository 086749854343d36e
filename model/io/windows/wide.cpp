#include "model/io/windows/wide.h"

#include <windows.h>

#include <algorithm>

namespace ckpt {
namespace {

constexpr std::wstring_view longPrefix = LR"(\\?\)";
constexpr std::wstring_view longSharePrefix = LR"(\\?\UNC\)";
constexpr std::wstring_view devicePrefix = LR"(\\.\)";
constexpr std::wstring_view sharePrefix = LR"(\\)";

} // namespace

std::wstring toWide(std::string_view text)
{
    const auto size = static_cast<int>(text.size());
    std::wstring wide(size, L'\0');
    wide.resize(::MultiByteToWideChar(CP_UTF8, 0, text.begin(), size, wide.data(), size));
    return wide;
}

std::string fromWide(std::wstring_view text)
{
    const auto size = static_cast<int>(text.size());
    std::string narrow(3 * text.size(), '\0');
    narrow.resize(::WideCharToMultiByte(CP_UTF8, 0, text.begin(), size, narrow.data(), 3 * size, nullptr, nullptr));
    return narrow;
}

std::wstring toWidePath(const std::string& path)
{
    // The prefix turns off the handling of slashes, "." and "..", so that comes first.
    const std::wstring given = toWide(path);
    std::wstring full = wideResultOf(
        [&](wchar_t* buffer, DWORD size) { return ::GetFullPathNameW(given.c_str(), size, buffer, nullptr); });
    if (full.empty() || full.starts_with(longPrefix) || full.starts_with(devicePrefix))
        return full;
    return full.starts_with(sharePrefix) ? full.replace(0, sharePrefix.size(), longSharePrefix)
                                         : full.insert(0, longPrefix);
}

std::string fromWidePath(std::wstring_view path)
{
    std::string plain = fromWide(path);
    if (path.starts_with(longSharePrefix))
        plain.replace(0, longSharePrefix.size(), "//");
    else if (path.starts_with(longPrefix) && path.find(L':') == longPrefix.size() + 1) // A volume may have no letter.
        plain.erase(0, longPrefix.size());
    std::ranges::replace(plain, '\\', '/');
    return plain;
}

std::wstring environmentVariable(const wchar_t* name)
{
    return wideResultOf([name](wchar_t* buffer, DWORD size) { return ::GetEnvironmentVariableW(name, buffer, size); });
}

} // namespace ckpt
