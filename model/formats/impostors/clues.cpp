#include "model/formats/impostors/clues.h"

#include <algorithm>
#include <cctype>

namespace ckpt::impostors {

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

} // namespace ckpt::impostors
