#pragma once

#include "model/formats/contract/format.h"

namespace ckpt::jld2 {

/// JLD2 writes the names of the variables last. The order of the twin's tells what the surviving ones were called.
WritePlan complete(const Twins& twins);

} // namespace ckpt::jld2
