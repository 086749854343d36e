#pragma once

#include "model/formats/pytorch/originals.h"

namespace ckpt::pytorch {

/// The objects for `content`, made only of what `torch.load` accepts with `weights_only=True`. Its storages go into
/// `storages`, and what it cannot keep into `plan`. `originals` is null unless the source is a pickle.
Object& graphOf(const Checkpoint& content, Originals* originals, Graph& graph, StorageTable& storages, WritePlan& plan);

} // namespace ckpt::pytorch
