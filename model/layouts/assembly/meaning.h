#pragma once

#include "model/core/checkpoint_builder.h"

namespace ckpt::layouts {

/// Settles what only the whole tree shows: which group below `weightsBelow` has the weights, whether there is an
/// optimizer, the step if no file stated it, and which of the `duplicates` have to agree.
void settleMeaning(CheckpointBuilder& builder, std::optional<NodeId> weightsBelow, std::vector<Duplicate> duplicates);

} // namespace ckpt::layouts
