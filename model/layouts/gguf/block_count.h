#pragma once

#include "model/core/checkpoint_builder.h"

namespace ckpt::layouts {

/// Reports the layers that a GGUF model's keys call for, and that have no tensor. Does nothing for another checkpoint.
void checkBlockCount(CheckpointBuilder& builder);

} // namespace ckpt::layouts
