#pragma once

#include "model/codecs/julia/graph.h"

namespace ckpt::julia {

/// The objects that `isSought` picks, and whatever holds one of them as an item or as its type, however deep.
std::unordered_set<Ref> withHolders(Graph& graph, bool (*isSought)(Object&));

} // namespace ckpt::julia
