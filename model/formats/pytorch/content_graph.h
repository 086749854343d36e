#pragma once

#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

/// The objects for `content`, made only of what `torch.load` accepts with `weights_only=True`. Its storages go into
/// `storages`, and what it cannot keep into `plan`.
Object& graphOf(const Checkpoint& content, Graph& graph, StorageTable& storages, WritePlan& plan);

} // namespace ckpt::pytorch
