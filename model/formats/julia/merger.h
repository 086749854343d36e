#pragma once

#include "model/formats/contract/twins.h"
#include "model/formats/julia/plain_values.h"
#include "model/formats/julia/tree.h"

namespace ckpt::julia {

/// Joins the graph of a cut file with that of its twin. Whatever is whole stays as it is, and the twin gives the rest
/// with its types. What was one object stays one, also where the cut runs between its uses.
class Merger {
public:
    /// The result is made in the twin's graph, and refers to objects of both.
    Merger(const Twins& twins, Contents& cut, Contents& twin);

    bool isPlain(Ref object) { return m_plain.isPlain(object); }

    /// Whether the two can be one variable at different times.
    bool fits(Ref own, Ref twin);

    /// `variables` is a Group of the cut file's. If it is partial, the twin's other variables are added.
    Ref merge(Ref variables);

private:
    /// Keys and values at one place. `own` is null where only the twin has an entry, and the other way round.
    struct Entry {
        Ref ownKey = nullptr;
        Ref own = nullptr;
        Ref twinKey = nullptr;
        Ref twin = nullptr;
    };

    bool isWhole(Ref own) const { return own->kind != Kind::Group && !m_damaged.contains(own); }
    std::vector<Entry> entriesOf(const Object* own, const Object* twin);

    void pair(Ref own, Ref twin);
    void pairKeyedEntries(const Object* own, const Object* twin);

    Ref build(Ref own, Ref twin);
    Refs buildEntries(const Object* own, const Object* twin);
    Refs buildItems(const Object* own, const Object* twin);

    const Twins& m_twins;
    Contents& m_twin;
    PlainValues m_plain;
    std::unordered_set<Ref> m_damaged;
    std::unordered_map<const Object*, Ref> m_counterparts; ///< Of the twin's objects that have an identity.
    std::set<std::pair<Ref, Ref>> m_paired;
    std::deque<std::pair<Ref, Ref>> m_dictionaries;
    std::map<std::pair<Ref, Ref>, Ref> m_built;
    std::size_t m_depth = 0;
};

} // namespace ckpt::julia
