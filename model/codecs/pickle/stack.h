#pragma once

#include "model/codecs/pickle/graph.h"
#include "model/codecs/pickle/require.h"

#include <algorithm>

/// Where an unpickler keeps the objects that it is working on. The memory is charged to their graph.
namespace ckpt::pickle {

/// A mark hides what lies below it, until it is popped.
class Stack {
public:
    explicit Stack(Graph& graph) : m_graph(graph) {}

    /// The number of objects above the last mark.
    std::size_t height() const { return m_size - (m_marks.empty() ? 0 : m_marks.back()); }

    Graph::Objects objects() const { return std::span(m_slots).first(m_size); }
    std::span<const std::size_t> marks() const { return m_marks; }

    void push(Object& object)
    {
        if (m_size == m_slots.size()) {
            m_graph.charge(m_size / 2);
            m_slots.resize(std::max<std::size_t>(2 * m_size, 16));
        }
        m_slots[m_size++] = &object;
    }

    Object& top() const
    {
        require(height() > 0, "an opcode has nothing to work on");
        return *m_slots[m_size - 1];
    }

    /// The result lasts until the next push.
    Graph::Objects pop(std::size_t count)
    {
        require(height() >= count, "an opcode has too little to work on");
        m_size -= count;
        return std::span(m_slots).subspan(m_size, count);
    }

    void pushMark()
    {
        if (m_marks.size() == m_marks.capacity())
            m_graph.charge(m_marks.size());
        m_marks.push_back(m_size);
    }

    Graph::Objects popMark()
    {
        require(!m_marks.empty(), "a sequence ends that never began");
        const Graph::Objects popped = pop(height());
        m_marks.pop_back();
        return popped;
    }

private:
    Graph& m_graph;
    std::vector<Object*> m_slots;
    std::size_t m_size = 0;
    std::vector<std::size_t> m_marks;
};

/// Picklers number their entries in order, from 0 or 1, but the format allows any number.
class Memo {
public:
    explicit Memo(Graph& graph) : m_graph(graph) {}

    std::uint64_t size() const { return m_size; }

    void put(std::uint64_t index, Object& object)
    {
        constexpr std::uint64_t scatteredCost = 32; // An entry in the map takes this many times as long.
        while (m_scattered.empty() && index >= m_inOrder.size() && index <= m_inOrder.size() + 1)
            m_inOrder.push_back(nullptr);
        const bool isInOrder = index < m_inOrder.size();
        m_graph.charge(isInOrder ? 1 : scatteredCost);
        Object*& entry = isInOrder ? m_inOrder[index] : m_scattered[index];
        m_size += entry ? 0 : 1;
        entry = &object;
    }

    /// It also stands in for its rows, which come after it.
    void putNumberList(std::uint64_t index, Object& list)
    {
        m_numberLists[&list] = index;
        for (std::uint64_t row = 0, count = list.numbers()->layout().memoCount; row < count; ++row)
            put(index + row, list);
    }

    std::uint64_t indexOfNumberList(const Object& list) const { return m_numberLists.at(&list); }

    Object& get(std::uint64_t index)
    {
        Object* entry = index < m_inOrder.size() ? m_inOrder[index] : m_scattered[index];
        require(entry != nullptr, "it refers to an object that was never stored");
        return *entry;
    }

private:
    Graph& m_graph;
    std::vector<Object*> m_inOrder;
    std::map<std::uint64_t, Object*> m_scattered;
    std::map<const Object*, std::uint64_t> m_numberLists;
    std::uint64_t m_size = 0;
};

} // namespace ckpt::pickle
