#pragma once

#include "model/codecs/pickle/graph.h"

namespace ckpt::pickle {

/// Makes one object of what a broken pickle left on its stack, by guessing the opcodes that would have come next.
/// `marks` are the stack's heights at each open MARK.
Object& salvage(Graph& graph, Graph::Objects left, std::span<const std::size_t> marks);

} // namespace ckpt::pickle
