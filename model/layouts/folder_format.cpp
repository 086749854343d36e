#include "model/layouts/folder_format.h"

#include "model/layouts/editing/companions.h"
#include "model/layouts/editing/folder_editor.h"

#include <algorithm>

namespace ckpt {

const Format& folderFormat()
{
    static const Format row = {
        .name = "Checkpoint folder", .extensions = {}, .edit = layouts::editFolder, .writesDevices = true};
    return row;
}

void putIntoModelFolder(const Checkpoint& source, std::optional<DType> cast, WritePlan& plan)
{
    plan.entry = plan.files.front().name = source.composition()->weightsFile;
    layouts::addCompanions(source, plan);
    if (cast)
        layouts::recordCast(*cast, source.hasPackedArrays(), plan);
    if (std::ranges::none_of(plan.files, [](const PlannedFile& file) { return file.name.ends_with("config.json"); }))
        plan.notes.emplace_back(
            "The source has no config.json. Copy the model's into the new folder, for from_pretrained.");
}

} // namespace ckpt
