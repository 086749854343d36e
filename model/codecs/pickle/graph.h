#pragma once

#include "model/codecs/pickle/object.h"
#include "model/core/limits.h"

#include <array>
#include <deque>
#include <map>
#include <memory_resource>
#include <string>

namespace ckpt::pickle {

/// Makes objects, and owns them. They keep their addresses, and are freed without recursion however deep they nest.
/// Making one too many throws `ErrorKind::OverLimit`.
class Graph {
public:
    using Objects = std::span<Object* const>;

    Graph() = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;

    /// In the order in which they were made.
    std::size_t size() const { return m_objects.size(); }
    Object& operator[](std::size_t index) { return m_objects[index]; }

    /// These spare a search through millions of numbers and strings. `calls` lasts until another one is made.
    Objects calls() const { return m_calls; }
    std::vector<const Object*> globals() const;

    /// Objects, the links between them and their text, as one measure of what the graph holds.
    std::uint64_t weight() const { return m_count + m_literalBytes / 64; }

    /// For work or memory that is spent on the graph's behalf.
    void charge(std::uint64_t count)
    {
        m_count += count;
        if (m_count > limits::objects.most) // Spares a call for every opcode.
            limits::objects.enforce(m_count);
    }

    Object& none();
    Object& boolean(bool truth);
    Object& integer(std::int64_t number, Kind kind = Kind::Integer);
    Object& real(double number);

    Object& text(std::string_view text) { return literal(Kind::Text, text); }
    Object& literal(Kind kind, std::string_view bytes);
    Object& literal(Kind kind, const SharedBytes& bytes);

    /// `loaded` is a copy of the range, unless that is longer than `Object::longestLoaded`.
    Object& literal(Kind kind, const SharedBytes& source, ByteRange range, std::string_view loaded);

    /// Equal words, and equal globals, are one object.
    Object& word(std::string_view text);
    Object& global(std::string_view module, std::string_view name);

    /// Any kind that has items, or an empty dictionary.
    Object& collection(Kind kind, Objects items = {});
    Object& tuple(std::initializer_list<Object*> items) { return collection(Kind::Tuple, items); }
    Object& tupleOf(std::span<const std::uint64_t> numbers);
    Object& numberList(SharedNumberList numbers);

    /// A copy of a tuple that differs in one item. The tuple itself may have other uses.
    Object& withItem(const Object& tuple, std::size_t index, Object& item);

    Object& call(Object& callee, Object& arguments, CallStyle style = CallStyle::Reduce, Object* keywords = nullptr);
    Object& call(std::string_view module, std::string_view name, std::initializer_list<Object*> arguments);
    Object& persistentId(Object& id);

    /// Keep what was put into the call.
    void setArguments(Object& call, Object& arguments);
    void setArgument(Object& call, std::size_t index, Object& argument);

    void append(Object& container, Object& item) { contentsOf(container).items.push_back(&item); }
    void insert(Object& container, Object& key, Object& value)
    {
        contentsOf(container).entries.push_back({&key, &value});
    }
    void addState(Object& object, Object& state) { contentsOf(object).states.push_back(&state); }
    void addEffect(Object& object, Object& call) { contentsOf(object).effects.push_back(&call); }

private:
    Object& make(Kind kind);
    Object& make(Kind kind, Objects parts);
    Object& makeLiteral(Kind kind, const Object::Literal& literal);
    std::string_view keep(std::string_view text);
    Object::Contents& contentsOf(Object& object);

    std::pmr::monotonic_buffer_resource m_arena;
    // Not in the arena: spread among their parts, the objects make a large PyTorch file a fifth slower to open.
    std::deque<Object> m_objects;
    std::deque<Object::Contents> m_contents;
    std::vector<Object*> m_calls;
    std::deque<SharedBytes> m_sources;
    std::deque<SharedNumberList> m_numberLists;
    std::array<Object*, 256> m_smallIntegers = {};
    std::map<std::string_view, Object*> m_words;
    std::map<std::pair<std::string_view, std::string_view>, Object*> m_globals;
    std::uint64_t m_count = 0;
    std::uint64_t m_literalBytes = 0;
    std::uint64_t m_keptBytes = 0;
};

} // namespace ckpt::pickle
