#include "model/formats/python/paths.h"

#include <algorithm>

namespace ckpt::python {

std::optional<std::string> pathIn(const Object& object)
{
    constexpr std::size_t mostParts = 256;
    const std::string_view type = object.callee().name();
    const Graph::Objects parts = object.arguments().items();
    const auto isPart = [](const Object* part) { return part->isString() && part->byteCount() <= 4 * kibibyte; };
    if (!isFrom(object.callee(), "pathlib", type) || !type.ends_with("Path") || parts.size() > mostParts ||
        !std::ranges::all_of(parts, isPart))
        return std::nullopt;

    const bool isWindows = type.ends_with("WindowsPath");
    const char separator = isWindows ? '\\' : '/';
    std::string path;
    for (const Object* part : parts) {
        std::string text = part->bytes()->readText();
        std::ranges::replace(text, '/', separator);
        // From Python 3.13 the parts are whatever was joined, and an absolute one starts the path anew.
        if (text.starts_with(separator) && !path.ends_with(':'))
            path.clear();
        const bool isDrive = isWindows && path.size() == 2 && path.ends_with(':');
        if (!path.empty() && !path.ends_with(separator) && !isDrive && !text.empty())
            path += separator;
        path += text;
    }
    return path.empty() ? "." : path;
}

} // namespace ckpt::python
