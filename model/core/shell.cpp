#include "model/core/shell.h"

#include "model/io/terminal.h"

namespace ckpt {

std::string shellQuoted(std::string_view path)
{
    return shellWord((path.starts_with('-') ? "./" : "") + std::string(path));
}

std::string shellOption(std::string_view name, std::string_view value)
{
    return std::string(name) + (value.starts_with('-') ? "=" : " ") + shellWord(value);
}

} // namespace ckpt
