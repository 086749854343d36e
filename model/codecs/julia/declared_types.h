#pragma once

#include "model/codecs/julia/graph.h"

/// What can be known of a value from its type alone.
namespace ckpt::julia {

/// The one value of a type that holds no data, such as `Tuple{Nothing, typeof(relu)}`.
class Singletons {
public:
    explicit Singletons(Graph& graph) : m_graph(graph), m_values(graph) {}
    Ref of(Ref type);

private:
    Graph& m_graph;
    ObjectMemo<Ref> m_values;
};

/// A tuple's type outlives its contents in a cut file. This gives lost values the types that their holders declare,
/// and lost tuples their slots, so that each lost array has a name, a dtype and a rank.
void inferLostTypes(Graph& graph);

} // namespace ckpt::julia
