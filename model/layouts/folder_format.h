#pragma once

#include "model/formats/contract/format.h"

/// How a checkpoint of several files is exported to a folder.
namespace ckpt {

/// What stands for the format of any such checkpoint. Its `edit` plans a folder like the source: each file as its own
/// format edits it, each index to match, and copies of the other files.
const Format& folderFormat();

/// Turns the plan of one file with the weights of `source` into that of a folder which `from_pretrained` loads.
/// With a `cast`, the config gets that dtype and no longer speaks of quantization.
void putIntoModelFolder(const Checkpoint& source, std::optional<DType> cast, WritePlan& plan);

} // namespace ckpt
