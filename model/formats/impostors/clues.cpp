#include "model/formats/impostors/clues.h"

#include <algorithm>
#include <cctype>

namespace ckpt::impostors {

std::string firstBytes(const Input& input, std::uint64_t size)
{
    return std::string(asText(input.bytes->read({0, std::min(size, input.bytes->size())})));
}

std::string lastBytes(const Input& input, std::uint64_t size)
{
    size = std::min(size, input.bytes->size());
    return std::string(asText(input.bytes->read({input.bytes->size() - size, size})));
}

bool hasAt(std::string_view text, std::size_t offset, std::string_view part)
{
    return offset <= text.size() && text.substr(offset).starts_with(part);
}

bool isText(std::string_view bytes)
{
    return std::ranges::all_of(bytes, [](unsigned char byte) { return byte >= ' ' || std::isspace(byte); });
}

std::string shellQuoted(std::string_view word)
{
    const auto isPlain = [](unsigned char letter) {
        return std::isalnum(letter) || contains("/._-+", std::string(1, static_cast<char>(letter)));
    };
    const std::string prefix = word.starts_with('-') ? "./" : ""; // Or it would be taken for an option.
    if (!word.empty() && std::ranges::all_of(word, isPlain))
        return prefix + std::string(word);
    std::string quoted = "'" + prefix;
    for (const char letter : word)
        quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
    return quoted + "'";
}

} // namespace ckpt::impostors
