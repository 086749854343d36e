#pragma once

#include "model/codecs/julia/graph.h"

/// Questions about types. Each takes any object, or null, since a damaged file can put anything in a type's place.
namespace ckpt::julia {

bool is(const Object* object, Kind kind);

/// `name` is in full: "Core.Tuple".
bool isType(const Object* type, std::string_view name);

/// Of Flux.Optimise.ADAM, "Flux" and "ADAM". A type that a script defines has no package.
std::string_view packageOf(const Object* type);
std::string_view bareNameOf(const Object* type);

/// Without parameters, as Julia would print it: "Flux.Dense", "Float32", "NNlib.relu".
std::string displayNameOf(const Object* type);

/// Null if there is none at that position.
Ref parameterOf(const Object* type, std::size_t position);

bool isNothing(const Object* value);
bool isNamedTuple(const Object* value);
bool isDictionary(const Object* value);
std::optional<std::int64_t> integerIn(const Object* value);

/// The shape that a sequence of integers spells.
std::optional<Shape> shapeIn(const Refs& lengths);

DType dtypeOf(const Object* type);
bool hasJuliaType(DType dtype);
Ref typeFor(Graph& graph, DType dtype);

/// The types of the slots of a Tuple or NamedTuple type. Null for any other.
const Refs* slotTypesOf(const Object* type);

/// The names in a NamedTuple type. Empty for any other.
std::vector<std::string> slotNamesOf(const Object* type);

/// Julia's `typeof`, or `Any` where the graph does not tell.
class TypeResolver {
public:
    explicit TypeResolver(Graph& graph) : m_graph(graph), m_tuples(graph) {}
    Ref typeOf(Ref value);

private:
    Graph& m_graph;
    ObjectMemo<Ref> m_tuples;
};

} // namespace ckpt::julia
