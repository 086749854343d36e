#pragma once

#include "model/formats/julia/arrays.h"
#include "model/formats/julia/devices.h"
#include "model/formats/julia/outline.h"
#include "model/formats/julia/value_factory.h"

#include <map>
#include <set>

namespace ckpt::julia {

/// Copies a graph as `cpu(model)` would, with plain Arrays in place of GPU arrays, and without what is lost. What was
/// one object stays one, and the types around a changed value change with it.
class Rewriter {
public:
    /// Names of types, for telling the user.
    struct Effects {
        std::set<std::string> demotedTypes;
        std::set<std::string> typesWithGaps;
        std::set<std::string> deviceTypes;
        std::set<std::string> generatorTypes;
    };

    Rewriter(Graph& graph, Ref root);

    /// These come before any rewriting. An array is named by its `FoundArray::identity`.
    void fill(Ref array, const TensorReader& values);
    void drop(Ref array) { m_dropped.insert(array); }
    bool rename(Ref dictionary, Ref key, const std::string& name);

    /// What is dropped becomes `nothing`.
    Ref rewrite(Ref object);

    const Effects& effects() const { return m_effects; }

private:
    bool isDropped(Ref object) const;
    Ref replacementFor(const FoundArray& array);
    Refs rewriteEach(const Refs& objects);
    Ref copy(Ref object);
    Ref copyType(Ref type);
    Ref copyTuple(Ref tuple, const Refs& items);
    Ref copyDictionary(Ref dictionary);
    Ref copyAsItIs(Ref object, Refs items);

    /// Null where damage took some of it.
    Ref typeIfWhole(Ref type);

    // Structs, in struct_types.cpp.
    Ref copyStruct(Ref record, Refs items);
    std::optional<Refs> parametersFor(Ref record, const Refs& items, std::vector<bool>& isParametric);
    std::vector<std::size_t> fieldsTypedBy(Ref parameter, Ref record);
    Ref demoteToTuple(Ref record, const Refs& items);

    Graph& m_graph;
    ValueFactory m_factory;
    Outline m_outline;
    ObjectMemo<Ref> m_copies;
    std::unordered_map<Ref, Ref> m_internedCopies;
    std::unordered_map<Ref, Ref> m_replacements;
    std::map<std::pair<Ref, Ref>, Ref> m_renames;
    std::set<std::string> m_gpuTypeNames;
    std::unordered_set<Ref> m_dropped;
    std::unordered_set<Ref> m_damaged; ///< Whatever holds something lost, however deep.
    std::unordered_set<Ref> m_retyped; ///< Originals whose type changed by more than GPU array to Array.
    std::unordered_set<Ref> m_demoted; ///< Structs that became tuples.
    Effects m_effects;
    std::size_t m_depth = 0;
};

} // namespace ckpt::julia
