#include "model/formats/registry.h"

#include "model/formats/impostors.h"
#include "model/formats/safetensors/safetensors_format.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt {
namespace {

void readInto(CheckpointBuilder& builder, const Input& input)
{
    if (reportMangling(input, builder))
        return;
    if (const Format* format = formatOf(input))
        format->read(input, builder);
    else
        reportImpostor(input, builder);
}

/// Runs `read`, and turns a failure into a finding. Damage keeps what was read before it.
template <typename Read>
SharedCheckpoint build(const std::string& path, const std::stop_token& stop, Read read)
{
    CheckpointBuilder builder(path, stop);
    const auto giveUp = [&](const Error& error) {
        if (error.kind() == ErrorKind::Cancelled)
            throw error;
        if (!error.isDamage() && error.kind() != ErrorKind::WorkerFailed)
            builder.discardContent();
        builder.report(Finding::from(error));
    };
    try {
        read(builder);
        builder.draft().throwIfChanged();
    } catch (const Error& error) {
        giveUp(error);
    } catch (const std::bad_alloc&) {
        giveUp(Error(ErrorKind::System, "There is not enough memory to read " + path + "."));
    }
    return std::move(builder).finish();
}

} // namespace

std::span<const Format* const> allFormats()
{
    // Formats with a signature come before those that must be guessed from their structure.
    static const std::vector<const Format*> formats = {
        &safetensors::format(),
    };
    return formats;
}

const Format* formatOf(const Input& input)
{
    const auto recognises = [&](const Format* format) { return format->recognises && format->recognises(input); };
    const auto match = std::ranges::find_if(allFormats(), recognises);
    return match == allFormats().end() ? nullptr : *match;
}

const Format* formatOf(const Checkpoint& checkpoint)
{
    if (checkpoint.files().empty())
        return nullptr;
    const SharedFile& file = checkpoint.files().front();
    return formatOf(Input(file, file->path()));
}

SharedCheckpoint openCheckpoint(const std::string& path, const std::stop_token& stop)
{
    return build(path, stop, [&](CheckpointBuilder& builder) {
        const auto file = std::make_shared<const File>(path);
        builder.addFile(file);
        readInto(builder, Input(file, file->path()));
    });
}

SharedCheckpoint readCheckpoint(const Input& input, const std::stop_token& stop)
{
    return build(input.path, stop, [&](CheckpointBuilder& builder) { readInto(builder, input); });
}

} // namespace ckpt
