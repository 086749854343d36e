#pragma once

#include "model/core/checkpoint_builder.h"

namespace ckpt::archive {

/// Adds all of `member`, which was read from the bytes at `offset` of the builder's file, as the content of `group`.
/// Its findings start with `label`.
void graft(const Checkpoint& member, std::uint64_t offset, NodeId group, const std::string& label,
           CheckpointBuilder& builder);

} // namespace ckpt::archive
