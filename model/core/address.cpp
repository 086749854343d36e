#include "model/core/address.h"

#include "model/io/paths.h"

#include <algorithm>

namespace ckpt {
namespace {

bool isPlainName(std::string_view name, std::string_view marks)
{
    const auto isAllowed = [marks](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
               (letter >= '0' && letter <= '9') || marks.find(letter) != std::string_view::npos;
    };
    return !name.empty() && !name.starts_with('-') && std::ranges::all_of(name, isAllowed);
}

/// ssh pastes a host and a user into the shell commands of its config, such as a ProxyCommand.
bool isHost(std::string_view text)
{
    const std::size_t at = text.rfind('@');
    const std::string_view name = text.substr(at + 1);
    if (at != std::string_view::npos && !isPlainName(text.substr(0, at), "._-+@"))
        return false;
    if (name.starts_with('[') && name.ends_with(']'))
        return isPlainName(name.substr(1, name.size() - 2), ".:%");
    return isPlainName(name, "._-+");
}

} // namespace

Address Address::parse(std::string_view text)
{
    // The colons of an IPv6 address stand in brackets.
    const std::size_t colon = text.find(':', text.find('[') < text.find(':') ? text.find(']') : 0);
    if (colon == std::string_view::npos || isAbsolute(text) || !isHost(text.substr(0, colon)))
        return {.path = std::string(text)};
    return {std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
}

Address Address::resolve(const std::string& text)
{
    Address address = parse(text);
    return address.isRemote() && !isMissing(text) ? Address{.path = text} : address;
}

} // namespace ckpt
