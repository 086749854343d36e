#include "model/export/file_types.h"

#include "model/core/text.h"
#include "model/formats/extensions.h"
#include "model/formats/registry.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

template <typename Wanted>
std::vector<FileType> fileTypes(Wanted wanted)
{
    std::vector<FileType> types;
    for (const Format* format : allFormats()) {
        if (wanted(*format) && !format->extensions.empty())
            types.push_back({format->name, format->extensions, format->holdsOneTensor});
    }
    return types;
}

[[noreturn]] void refuseExtension(const std::string& target, const std::string& extension)
{
    std::vector<std::string> choices;
    for (const FileType& type : conversionFileTypes())
        choices.push_back(fmt::format("{} ({})", type.name, type.extensions.front()));
    throw Refusal(
        fmt::format("{} ends in {}, and this checkpoint cannot be written in that format. It can keep its own, "
                    "or be converted to one of {}.",
                    target, extension, listInWords(choices, choices.size())));
}

} // namespace

std::vector<FileType> readableFileTypes()
{
    std::vector<FileType> types = fileTypes([](const Format& format) { return format.read != nullptr; });
    types.push_back({"A part of a folder", {".index.json", ".weights.json", ".metadata", ".distcp"}});
    return types;
}

std::vector<FileType> conversionFileTypes()
{
    return fileTypes([](const Format& format) { return format.write != nullptr; });
}

bool joinsParts(const Manifest& source, const Format& format)
{
    return source.composition() && std::ranges::count(format.extensions, source.composition()->joinedExtension) > 0;
}

const Format& targetFormatFor(const Manifest& source, const Format& sourceFormat, const std::string& target)
{
    const std::string extension = formatExtensionOf(target);
    const auto claims = [&](const Format* format) {
        return std::ranges::find(format->extensions, extension) != format->extensions.end();
    };
    // The extension of a folder or an index is not that of a format, so it does not count as unchanged.
    if ((!source.composition() && extensionOf(target) == extensionOf(source.path())) || claims(&sourceFormat))
        return sourceFormat;
    const auto match = std::ranges::find_if(
        allFormats(), [&](const Format* each) { return (each->write || joinsParts(source, *each)) && claims(each); });
    if (match != allFormats().end())
        return **match;
    if (isForeignExtension(extension) || std::ranges::any_of(allFormats(), claims))
        refuseExtension(target, extension);
    return sourceFormat;
}

} // namespace ckpt
