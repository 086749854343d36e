#pragma once

#include "model/formats/contract/write_plan.h"

namespace ckpt::layouts {

/// Plans a copy of the file at `path`, under `name`.
void addCopy(const std::string& path, const std::string& name, WritePlan& plan);

/// Plans copies of what goes with a model, such as its tokenizer: all in the source's folder that the plan does not
/// have yet, but for hidden files and other checkpoints. A note names those.
void addCompanions(const Checkpoint& source, WritePlan& plan);

/// Changes the planned config.json to that of weights in this dtype.
void recordCast(DType dtype, bool wasUnpacked, WritePlan& plan);

} // namespace ckpt::layouts
