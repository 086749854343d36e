#pragma once

#include "model/codecs/julia/graph.h"

namespace ckpt::julia {

enum class Library : std::uint8_t { Jld2, Bson, Serialization };

/// Lines that save a model and its optimiser with their values, for the framework whose types are in the graph.
std::string savingSnippet(const Graph& graph, Library library);

} // namespace ckpt::julia
