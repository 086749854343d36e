#include "model/formats/contract/numbered_name.h"

#include "model/core/limits.h"
#include "model/io/paths.h"

#include <fmt/format.h>

#include <charconv>

namespace ckpt {
namespace {

std::optional<NumberedName> numberedAt(std::string_view name, std::size_t start)
{
    std::uint32_t number = 0;
    const auto [end, failure] = std::from_chars(name.begin() + start, name.end(), number);
    if (failure != std::errc() || number >= limits::ranks.most)
        return std::nullopt;
    const std::size_t width = name[start] == '0' ? end - (name.begin() + start) : 0;
    return NumberedName{std::string(name.substr(0, start)), number, width, std::string(end, name.end())};
}

} // namespace

std::optional<NumberedName> NumberedName::behind(std::string_view name, std::string_view marker)
{
    const std::size_t place = name.rfind(marker);
    if (place == std::string_view::npos)
        return std::nullopt;
    const std::size_t start = place + marker.size();
    return numberedAt(name, name.find_first_of("_-=.", start) == start ? start + 1 : start);
}

std::optional<NumberedName> NumberedName::ofRank(std::string_view name)
{
    constexpr std::string_view digits = "0123456789";
    if (std::optional<NumberedName> named = behind(name, "rank"))
        return named;
    const std::size_t last = name.substr(0, name.size() - extensionOf(name).size()).find_last_of(digits);
    return last == std::string_view::npos ? std::nullopt : numberedAt(name, name.find_last_not_of(digits, last) + 1);
}

std::string NumberedName::with(std::uint32_t other) const
{
    return fmt::format("{}{:0{}}{}", before, other, std::max<std::size_t>(width, 1), after);
}

} // namespace ckpt
