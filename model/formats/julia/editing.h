#pragma once

#include "model/formats/contract/write_plan.h"
#include "model/formats/julia/tree.h"

namespace ckpt::julia {

/// Whether the file is whole, names no GPU array, and is asked for no change.
bool needsNoEditing(const Contents& contents, const Edits& edits);

WritePlan planCopy(const SharedBytes& file);

/// Replaces the root of `contents`, which `source` was read from, by one with the edits and no GPU array. The plan has
/// its notes and names, and no file yet. It is empty for a rename of anything but a text key.
std::optional<WritePlan> applyEdits(Contents& contents, const Checkpoint& source, const Edits& edits);

} // namespace ckpt::julia
