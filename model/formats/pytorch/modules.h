#pragma once

#include "model/formats/pytorch/storages.h"

/// What `torch.nn.Module.state_dict` does, as far as a pickle can tell.
namespace ckpt::pytorch {

/// A compiled or traced module, which is pickled as a call on its parts, as the module that it is.
std::optional<python::Instance> wrappedModuleIn(Graph& graph, const Object& object);

/// `Format::obstacleIn` for the trees of pickles.
std::string obstacleIn(const Checkpoint& source, NodeId group);

/// What a state dict's `_metadata` says of a module. It is set on the class, so it is known only for a few.
std::optional<int> versionOfModule(std::string_view typeName);

} // namespace ckpt::pytorch
