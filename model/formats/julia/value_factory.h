#pragma once

#include "model/codecs/julia/types.h"
#include "model/values/tensor_reader.h"

namespace ckpt::julia {

/// Makes new values, with the concrete types that Julia would give them.
class ValueFactory {
public:
    /// A place in a tuple. Without a `type` it takes its value's own, and `isOmitted` follows from that.
    struct Slot {
        Ref value = nullptr;
        Ref type = nullptr;
        bool isOmitted = false;
    };

    explicit ValueFactory(Graph& graph) : m_graph(graph), m_types(graph) {}

    Ref typeOf(Ref value) { return m_types.typeOf(value); }

    /// An Array with the same element at each index. Its values stay where they are until it is written.
    Ref array(const TensorReader& values);

    Ref number(DType dtype, ByteSpan bytes);
    Ref tuple(const std::vector<Slot>& slots);
    Ref namedTuple(const std::vector<std::string>& names, const std::vector<Slot>& slots);

    /// Whether its type has no other value, so that JLD2 expects no bytes for a field of that type.
    static bool holdsNoData(const Object* value);

private:
    Object fill(const std::vector<Slot>& slots, std::vector<std::string> names);

    Graph& m_graph;
    TypeResolver m_types;
    std::unordered_map<Ref, const Fields*> m_tupleFields;
};

} // namespace ckpt::julia
