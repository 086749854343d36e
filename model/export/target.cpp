#include "model/export/target.h"

#include "model/core/text.h"
#include "model/formats/registry.h"
#include "model/io/error.h"
#include "model/io/system.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

[[noreturn]] void refuse(const std::string& target, std::string_view reason)
{
    throw Error(ErrorKind::Refused, fmt::format("{} {}.", target, reason));
}

bool holds(const FileStamp& target, const File& input)
{
    const std::optional<FileStamp> folder = stampOf(folderOf(input.path()));
    return target.isSameFileAs(input.stamp()) || (folder && target.isSameFileAs(*folder));
}

/// Replacing a folder deletes it, so it may hold nothing but what an earlier run of this export wrote.
void requireReplaceableFolder(const WritePlan& plan, const std::string& folder)
{
    for (const std::string& name : listFolder(folder)) {
        const std::optional<FileStamp> stamp = stampOf(joinPath(folder, name));
        if (std::ranges::find(plan.files, name, &PlannedFile::name) == plan.files.end() ||
            (stamp && stamp->kind != EntryKind::File))
            refuse(folder, "holds " + name + ", which replacing the folder would delete");
    }
}

} // namespace

const Format* conversionFor(const Checkpoint& source, const Format& sourceFormat, const std::string& target)
{
    const std::string extension = extensionOf(target);
    const auto claims = [&](const Format* format) {
        return std::ranges::find(format->extensions, extension) != format->extensions.end();
    };
    if (extension == extensionOf(source.path()) || claims(&sourceFormat))
        return nullptr;
    const auto match =
        std::ranges::find_if(allFormats(), [&](const Format* each) { return each->write && claims(each); });
    return match == allFormats().end() ? nullptr : *match;
}

void requireNotAnInput(const Checkpoint& source, const ExportRequest& request)
{
    if (request.target.empty())
        throw Error(ErrorKind::Refused, "The export has no name.");
    const std::optional<FileStamp> target = stampOf(request.target);
    if (!target)
        return;
    const auto isInput = [&](const SharedFile& file) { return holds(*target, *file); };
    const char* what = target->kind == EntryKind::Folder ? "is the folder of the" : "is the";
    if (std::ranges::any_of(source.files(), isInput))
        refuse(request.target, fmt::format("{} source, which an export never replaces", what));
    if (request.donor && std::ranges::any_of(request.donor->files(), isInput))
        refuse(request.target, fmt::format("{} donor, which an export never replaces", what));
}

bool writesFolder(const WritePlan& plan)
{
    return !plan.files.front().name.empty();
}

void requireRoomFor(const WritePlan& plan, const ExportRequest& request)
{
    if (const std::optional<FileStamp> existing = stampOf(request.target)) {
        if (existing->kind != (writesFolder(plan) ? EntryKind::Folder : EntryKind::File))
            refuse(request.target, writesFolder(plan) ? "is not a folder" : "is not a regular file");
        if (!request.replaceTarget)
            refuse(request.target, "already exists, and is replaced only on request (--force)");
        if (writesFolder(plan))
            requireReplaceableFolder(plan, request.target);
    }
    const std::optional<std::uint64_t> room = freeBytesIn(folderOf(request.target));
    if (room && *room < plan.size)
        refuse(request.target, fmt::format("needs about {}, and there is no space left on its disk beyond {}",
                                           readableSize(plan.size), readableSize(*room)));
}

} // namespace ckpt
