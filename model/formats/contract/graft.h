#pragma once

#include "model/core/checkpoint_builder.h"

namespace ckpt {

/// Copies a node of `other`, and all below it, to under `parent`. `other` must outlive the builder's reading.
/// References are left out: what they lead to is in the tree once already.
void graft(CheckpointBuilder& builder, NodeId parent, const Segment& name, const Checkpoint& other, NodeId id);

/// Copies the node without what is below it, and returns the copy. It must be no reference.
NodeId graftAlone(CheckpointBuilder& builder, NodeId parent, const Segment& name, const Checkpoint& other, NodeId id);

} // namespace ckpt
