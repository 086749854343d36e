#pragma once

#include "model/core/checkpoint_builder.h"

namespace ckpt {

/// Reports as pointer-only the weights of shape [0]. That is what ZeRO-3 leaves of a parameter that was not gathered,
/// and what freeing one leaves, in whichever format it is then saved.
void reportEmptyWeights(CheckpointBuilder& builder);

} // namespace ckpt
