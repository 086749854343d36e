#pragma once

#include "model/codecs/julia/graph.h"
#include "model/core/checkpoint_builder.h"

namespace ckpt::julia {

/// Shows the layers of a ComponentArray as views below its flat vector. Only the type of its `axis` names them.
void addComponents(CheckpointBuilder& builder, NodeId vector, Ref axis);

} // namespace ckpt::julia
