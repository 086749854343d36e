#include "model/formats/python/tree_size.h"

#include "model/core/tally.h"

#include <unordered_set>

namespace ckpt::python {
namespace {

/// Counts less than the tree will hold: a shared object once, and nothing for keys or the attributes of tensors.
class Census {
public:
    Census(const Libraries& libraries, PlainValues& plain) : m_libraries(libraries), m_plain(plain) {}

    void visit(const Object& object)
    {
        if (object.kind() < Kind::Tuple) {
            m_tally.addValues(1);
            return;
        }
        const bool isRepeat = object.isShared() && !m_seen.insert(&object).second;
        if (isRepeat || m_depth == limits::nesting.most || ownerOf(m_libraries, object))
            return;
        const NestingGuard guard(m_depth);
        if (m_plain.isPlain(object)) {
            m_tally.addValues(1);
            visitAll(object.isSequence() ? object.items() : Graph::Objects());
        } else {
            visitGroup(instanceOf(m_libraries, object));
        }
    }

private:
    void visitAll(Graph::Objects objects)
    {
        for (const Object* object : objects)
            visit(*object);
    }

    void visitGroup(const Instance& instance)
    {
        m_tally.addEntries(instance.arguments.size() + instance.items.size() + instance.entries.size());
        visitAll(instance.arguments);
        visitAll(instance.items);
        for (const Object::Entry& entry : instance.entries)
            visit(*entry.value);

        // Most of a module's attributes are hidden, and so can a dictionary's be.
        const Object& state = *instance.state;
        if (!state.is(Kind::Dict) || instance.isMapping || m_seen.contains(&state))
            return;
        if (!instance.isModule()) {
            visit(state);
            return;
        }
        if (state.isShared())
            m_seen.insert(&state);
        for (const std::string_view name : moduleRegisters)
            visit(state.get(name));
    }

    const Libraries& m_libraries;
    PlainValues& m_plain;
    std::unordered_set<const Object*> m_seen;
    Tally m_tally;
    std::size_t m_depth = 0;
};

} // namespace

void refuseOversizedTree(const Context& context, const Libraries& libraries, PlainValues& plain, const Object& root)
{
    if (context.graph.weight() > limits::nodes.most)
        Census(libraries, plain).visit(root);
}

} // namespace ckpt::python
