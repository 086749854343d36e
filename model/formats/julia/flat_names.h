#pragma once

#include "model/formats/contract/write_plan.h"
#include "model/formats/julia/tree.h"

namespace ckpt::julia {

/// Tells `plan` the names under which the tensors of `origin` will read back, where they differ. An entry that is
/// named after its key moves with that key, for example. `arrays` are the tensors' objects in `contents`.
void predictFlatNames(const Checkpoint& origin, const std::map<TensorId, Ref>& arrays, const Contents& contents,
                      WritePlan& plan);

} // namespace ckpt::julia
