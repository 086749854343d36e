#pragma once

#include "model/codecs/julia/graph.h"

/// Arrays whose elements lie in the file as they lay in memory, which is how BSON.jl and Serialization write them.
namespace ckpt::julia {

/// Throws if the storage's size does not suit an array of numbers.
Ref bufferOf(Graph& graph, Ref type, Shape shape, Storage storage, const Finding* damage);

/// The elements of a Buffer or an Array. Fails for a bits struct, whose layout only its definition knows.
std::optional<Refs> elementsOf(Graph& graph, const Object* array);

} // namespace ckpt::julia
