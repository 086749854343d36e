#include "model/core/shell.h"

#include <algorithm>
#include <cctype>

namespace ckpt {

std::string shellQuoted(std::string_view path)
{
    const auto isPlain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) ||
               std::string_view("/._-+").find(letter) != std::string_view::npos;
    };
    const std::string prefix = path.starts_with('-') ? "./" : "";
    if (!path.empty() && std::ranges::all_of(path, isPlain))
        return prefix + std::string(path);
    std::string quoted = "'" + prefix;
    for (const char letter : path)
        quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
    return quoted + "'";
}

} // namespace ckpt
