#pragma once

#include "model/formats/contract/write_plan.h"
#include "model/formats/julia/tree.h"

namespace ckpt::julia {

/// Fills `contents` with the Julia values for any tree, using only types that every Julia has. The plan has its notes
/// and names, and no file yet. No variable gets the `reservedName`.
WritePlan convert(const Checkpoint& content, std::string_view formatName, std::string_view reservedName,
                  Contents& contents);

} // namespace ckpt::julia
