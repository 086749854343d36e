#include "model/core/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>

namespace ckpt {
namespace {

bool isDigit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/// Removes the number at the front, and returns it without leading zeros.
std::string_view takeNumber(std::string_view& text)
{
    const std::string_view digits = text.substr(0, std::ranges::find_if_not(text, isDigit) - text.begin());
    text.remove_prefix(digits.size());
    return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

struct CodePoint {
    char32_t value = 0;
    std::size_t length = 0; ///< 0 where the bytes are not UTF-8.
};

CodePoint decodeFirst(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80)
        return {lead, 1};
    const std::size_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
    if (lead < 0xC2 || lead > 0xF4 || text.size() < length)
        return {};
    char32_t value = lead & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        if ((byte & 0xC0) != 0x80)
            return {};
        value = (value << 6) | (byte & 0x3F);
    }
    constexpr std::array<char32_t, 5> smallest = {0, 0, 0x80, 0x800, 0x10000};
    const bool isSurrogate = value >= 0xD800 && value <= 0xDFFF;
    return value < smallest.at(length) || value > 0x10FFFF || isSurrogate ? CodePoint() : CodePoint{value, length};
}

bool isControl(char32_t value)
{
    return value < 0x20 || (value >= 0x7F && value < 0xA0) || (value >= 0x2028 && value <= 0x202E) ||
           (value >= 0x2066 && value <= 0x2069);
}

std::string escaped(char32_t value)
{
    std::array<char, 16> text = {};
    std::snprintf(text.data(), text.size(), value <= 0xFF ? "\\x%02x" : "\\u%04x", static_cast<unsigned>(value));
    return text.data();
}

/// Three significant digits in the largest unit that leaves a whole part.
std::string inUnits(std::uint64_t number, double step, std::span<const char* const> units)
{
    auto amount = static_cast<double>(number);
    std::size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < units.size(); ++unit)
        amount /= step;
    const int decimals = unit == 0 ? 0 : (amount < 99.95 ? 1 : 0) + (amount < 9.995 ? 1 : 0);
    std::array<char, 32> text = {};
    char* end = std::to_chars(text.begin(), text.end(), amount, std::chars_format::fixed, decimals).ptr;
    return std::string(text.data(), end) + units[unit];
}

} // namespace

bool naturalLess(std::string_view a, std::string_view b)
{
    const bool tieBreak = a < b; // "01" and "1" still need an order.
    while (!a.empty() && !b.empty()) {
        if (isDigit(a.front()) && isDigit(b.front())) {
            const std::string_view left = takeNumber(a);
            const std::string_view right = takeNumber(b);
            if (left != right)
                return left.size() != right.size() ? left.size() < right.size() : left < right;
        } else if (a.front() != b.front()) {
            return a.substr(0, 1) < b.substr(0, 1);
        } else {
            a.remove_prefix(1);
            b.remove_prefix(1);
        }
    }
    return a.empty() && b.empty() ? tieBreak : a.empty();
}

std::string validUtf8(std::string_view text)
{
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
        return std::string(text);
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const std::size_t length = decodeFirst(text).length;
        result += length > 0 ? text.substr(0, length) : "\uFFFD";
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

std::string printable(std::string_view text)
{
    if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; }))
        return std::string(text);
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const CodePoint point = decodeFirst(text);
        if (point.length == 0)
            result += escaped(static_cast<unsigned char>(text.front()));
        else if (isControl(point.value))
            result += escaped(point.value);
        else
            result += text.substr(0, point.length);
        text.remove_prefix(std::max<std::size_t>(point.length, 1));
    }
    return result;
}

std::string abridged(std::string_view text)
{
    std::size_t end = 60;
    if (text.size() <= end)
        return std::string(text);
    while (end > 0 && (text[end] & 0xC0) == 0x80) // Not within a letter of several bytes.
        --end;
    return std::string(text.substr(0, end)) + "…";
}

std::string groupDigits(std::uint64_t number)
{
    std::string digits = std::to_string(number);
    for (std::size_t end = digits.size(); end > 3; end -= 3)
        digits.insert(end - 3, 1, ',');
    return digits;
}

std::string readableCount(std::uint64_t number)
{
    static constexpr std::array units = {"", " k", " M", " B", " T"};
    return inUnits(number, 1000, units);
}

std::string readableSize(std::uint64_t bytes)
{
    static constexpr std::array units = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    return inUnits(bytes, 1024, units);
}

std::string counted(std::uint64_t count, std::string_view noun)
{
    return groupDigits(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string capitalised(std::string text)
{
    if (!text.empty() && text.front() >= 'a' && text.front() <= 'z')
        text.front() = static_cast<char>(text.front() - 'a' + 'A');
    return text;
}

std::string join(std::span<const std::string> parts, std::string_view separator)
{
    std::string result;
    for (const std::string& part : parts)
        result.append(&part == parts.data() ? "" : separator).append(part);
    return result;
}

std::string listInWords(std::span<const std::string> items, std::size_t most)
{
    if (items.size() > most)
        return join(items.first(most), ", ") + " and " + groupDigits(items.size() - most) + " more";
    if (items.size() < 2)
        return join(items, "");
    return join(items.first(items.size() - 1), ", ") + " and " + items.back();
}

} // namespace ckpt
