#pragma once

#include "model/formats/pytorch/storages.h"

#include <unordered_set>

namespace ckpt::pytorch {

/// The tensors of shape [0] that DeepSpeed's ZeRO-3 leaves where it has partitioned a parameter: those that the
/// file's `param_shapes` names.
std::unordered_set<const Object*> findPlaceholders(Graph& graph);

Finding placeholderFinding();
Finding metaFinding();

} // namespace ckpt::pytorch
