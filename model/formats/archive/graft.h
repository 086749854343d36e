#pragma once

#include "model/core/checkpoint_builder.h"

#include <functional>

namespace ckpt::archive {

using Reword = std::function<std::string(const Finding& finding)>;

/// Adds all of `member`, which was read from the bytes at `offset` of the builder's file, as the content of `group`.
/// `reword` gives each of its findings a new message.
void graft(const Checkpoint& member, std::uint64_t offset, NodeId group, const Reword& reword,
           CheckpointBuilder& builder);

} // namespace ckpt::archive
