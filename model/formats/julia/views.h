#pragma once

#include "model/codecs/julia/graph.h"

/// A JLArray keeps its bytes on the host, and a view of one has them all, with an offset. That counts elements up to
/// GPUArrays 11.4 and bytes from 11.5, and a file does not name its version.
namespace ckpt::julia {

/// One version wrote the whole file, so a view that fits its buffer in only one way settles the unit for all.
void settleOffsetUnit(Graph& graph);

/// Where the values of a GPU array start in the host memory behind it, in bytes. Empty if that cannot be told.
std::optional<std::uint64_t> startOfView(Ref array);

} // namespace ckpt::julia
