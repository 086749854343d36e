#include "model/export/destination.h"

#include "model/export/file_types.h"
#include "model/formats/extensions.h"
#include "model/formats/registry.h"
#include "model/layouts/folder_format.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

const Format& formatOfShards()
{
    return **std::ranges::find_if(allFormats(), [](const Format* each) { return each->writeShards != nullptr; });
}

void requireNameForShards(const std::string& target)
{
    const std::string extension = formatExtensionOf(target);
    if (kindOfExtension(extension) != ExtensionKind::Unknown && extension != formatOfShards().extensions.front())
        throw Refusal(fmt::format("Shards are {} files in a folder, so its name cannot end in {}.",
                                  formatOfShards().name, extension));
}

bool canBeLikeBasis(const Checkpoint& basis, const ExportRequest& request)
{
    // A packed weight's arrays can lie in several shards, so such a folder is either copied or written anew.
    const Composition& folder = *basis.composition();
    const bool isOnlyCopied = basis.hasPackedArrays() || !folder.joinedExtension.empty();
    const bool changesTensors =
        request.hasSteps() || request.dropLost || !request.donor.empty() || request.devices.moves(Placement::cpu());
    const bool isPouredInto = !request.form.empty() && request.excluded.empty();
    return !folder.isSplit && !request.weightsOnly && request.base.empty() && request.maxShardSize == 0 &&
           (!request.takesPart() || isPouredInto) && (!request.dtype || folder.weightsFile.empty()) &&
           !(isOnlyCopied && changesTensors);
}

} // namespace

const Format& requireFormatOf(const Checkpoint& checkpoint)
{
    checkpoint.throwIfChanged();
    const Format* format = checkpoint.composition() ? &folderFormat() : formatOf(checkpoint);
    for (const Finding& finding : checkpoint.findings()) {
        if (!format || (finding.verdict() == Verdict::Unsupported && finding.tensors.empty()))
            throw Refusal(fmt::format("{} cannot be used. {}", checkpoint.path(), finding.message));
    }
    if (!format)
        throw Refusal(checkpoint.path() + " is not a file that can be exported.");
    return *format;
}

Destination Destination::of(const Checkpoint& basis, const ExportRequest& request)
{
    Destination destination = {&requireFormatOf(basis), &folderFormat()};
    if (request.maxShardSize > 0)
        requireNameForShards(request.target);
    else
        destination.format = &targetFormatFor(basis, *destination.basisFormat, request.target);
    destination.takesOnlyWeights =
        basis.composition() && (destination.isFolder() ? !canBeLikeBasis(basis, request)
                                                       : destination.format->isFlat && destination.format->write);
    return destination;
}

bool Destination::isFolder() const
{
    return format == &folderFormat();
}

Editor Destination::editorFor(const Checkpoint& basis, const ExportRequest& request) const
{
    const bool castsAnew = request.dtype && !format->castsInEdit && request.form.empty();
    if (takesOnlyWeights || request.weightsOnly || castsAnew || !request.base.empty() || request.maxShardSize > 0)
        return nullptr;
    return joinsParts(basis, *format) ? format->edit : ckpt::editorFor(*basisFormat, *format);
}

const Format& Destination::writer() const
{
    if (isFolder())
        return formatOfShards();
    if (!format->write && format->rewritesAs) // TorchScript's tensors without its code are a PyTorch file.
        return format->rewritesAs();
    if (!format->write)
        throw Refusal(fmt::format("This export needs a new file, and {} files cannot be built anew. End the name in an "
                                  "extension such as .pt, .safetensors or .h5.",
                                  format->name));
    return *format;
}

} // namespace ckpt
