#pragma once

#include "model/formats/python/plain_values.h"
#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

/// Gives the objects that the tree shows as plain values the nearest form that `torch.load` accepts by default. What it
/// accepts already stays as it is.
class PlainObjects {
public:
    /// New objects go into `graph`, and can refer to those of the context's.
    PlainObjects(Graph& graph, python::Context& context, const python::Libraries& libraries, const DeviceMap& devices);

    /// Null for what has no such form, such as a function. Inside a list or a tuple, that becomes None.
    Object* convert(Object& object);

    /// What the tree calls the entry that has `key`, which came from `convert`. Empty if it cannot be a key.
    std::optional<std::string> nameOfKey(const Object& key);

    /// The classes that were left behind so far.
    const std::set<std::string>& lostClasses() const { return m_lostClasses; }

    /// How many objects have had no form so far.
    std::uint64_t lossCount() const { return m_lossCount; }

private:
    Object* attempt(Object& object);
    Object* convertCall(Object& call);
    Object* convertInstance(const Object& call);
    Object* fromValue(const Object& object);
    Object& convertItems(Kind kind, Graph::Objects items);
    Object& makeSet(Graph::Objects items);

    Graph& m_graph;
    const DeviceMap& m_devices;
    python::PlainValues m_values;
    std::set<std::string> m_lostClasses;
    std::uint64_t m_lossCount = 0;
    std::size_t m_depth = 0;
};

} // namespace ckpt::pytorch
