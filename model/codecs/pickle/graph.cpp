#include "model/codecs/pickle/graph.h"

#include "model/io/error.h"

#include <algorithm>

namespace ckpt::pickle {

Object& Graph::make(Kind kind)
{
    charge(1);
    Object& object = m_objects.emplace_back();
    object.m_kind = kind;
    return object;
}

Object& Graph::make(Kind kind, Objects parts)
{
    charge(parts.size());
    Object** copy = std::pmr::polymorphic_allocator<Object*>(&m_arena).allocate(std::max<std::size_t>(parts.size(), 1));
    std::ranges::copy(parts, copy);
    Object& object = make(kind);
    object.m_parts = copy;
    object.m_size = static_cast<std::uint32_t>(parts.size());
    return object;
}

std::string_view Graph::keep(std::string_view text)
{
    if (text.empty())
        return {};
    m_keptBytes += text.size();
    limits::textBytes.enforce(m_keptBytes);
    char* copy = std::pmr::polymorphic_allocator<char>(&m_arena).allocate(text.size());
    std::ranges::copy(text, copy);
    return {copy, text.size()};
}

Object::Contents& Graph::contentsOf(Object& object)
{
    assert(object.exists());
    charge(object.m_contents ? 1 : sizeof(Object::Contents) / sizeof(Object));
    if (!object.m_contents)
        object.m_contents = &m_contents.emplace_back();
    return *object.m_contents;
}

Object& Graph::none()
{
    return make(Kind::None);
}

Object& Graph::boolean(bool truth)
{
    return integer(truth ? 1 : 0, Kind::Bool);
}

Object& Graph::integer(std::int64_t number, Kind kind)
{
    const bool isSmall = kind == Kind::Integer && number >= 0 && number < std::ssize(m_smallIntegers);
    if (isSmall && m_smallIntegers[number])
        return *m_smallIntegers[number];
    Object& object = make(kind);
    object.m_integer = number;
    if (isSmall)
        m_smallIntegers[number] = &object;
    return object;
}

Object& Graph::real(double number)
{
    Object& object = make(Kind::Real);
    object.m_real = number;
    return object;
}

Object& Graph::makeLiteral(Kind kind, const Object::Literal& literal)
{
    m_literalBytes += literal.range.size;
    Object& object = make(kind);
    object.m_literal = std::pmr::polymorphic_allocator<>(&m_arena).new_object<Object::Literal>(literal);
    return object;
}

Object& Graph::literal(Kind kind, std::string_view bytes)
{
    if (bytes.size() > Object::longestLoaded)
        return literal(kind, textInMemory(bytes));
    return makeLiteral(kind, {keep(bytes), nullptr, {0, bytes.size()}});
}

Object& Graph::literal(Kind kind, const SharedBytes& bytes)
{
    const ByteRange all = {0, bytes->size()};
    if (all.size > Object::longestLoaded)
        return literal(kind, bytes, all, {});
    return makeLiteral(kind, {keep(asText(bytes->read(all))), nullptr, all});
}

Object& Graph::literal(Kind kind, const SharedBytes& source, ByteRange range, std::string_view loaded)
{
    if (m_sources.empty() || m_sources.back() != source)
        m_sources.push_back(source);
    return makeLiteral(kind, {keep(loaded), &m_sources.back(), range});
}

Object& Graph::word(std::string_view text)
{
    assert(text.size() <= Object::longestLoaded);
    if (const auto known = m_words.find(text); known != m_words.end())
        return *known->second;
    Object& object = this->text(text).share();
    m_words.emplace(object.text(), &object);
    return object;
}

Object& Graph::global(std::string_view module, std::string_view name)
{
    if (const auto known = m_globals.find({module, name}); known != m_globals.end())
        return *known->second;
    if (module.empty() || name.empty() || module.size() > UINT8_MAX)
        throw Error(ErrorKind::Malformed, "The pickle names a class or function that cannot exist.");
    const std::string_view both = keep(std::string(module) + "." + std::string(name));
    Object& object = make(Kind::Global).share();
    object.m_name = both.data();
    object.m_size = static_cast<std::uint32_t>(both.size());
    object.m_moduleSize = static_cast<std::uint8_t>(module.size());
    m_globals.emplace(std::pair(object.module(), object.name()), &object);
    return object;
}

std::vector<const Object*> Graph::globals() const
{
    std::vector<const Object*> all;
    all.reserve(m_globals.size());
    for (const auto& [name, global] : m_globals)
        all.push_back(global);
    return all;
}

Object& Graph::collection(Kind kind, Objects items)
{
    if (kind == Kind::Tuple || kind == Kind::FrozenSet || kind == Kind::Unfinished)
        return make(kind, items);
    Object& container = make(kind);
    for (Object* item : items)
        append(container, *item);
    return container;
}

Object& Graph::tupleOf(std::span<const std::uint64_t> numbers)
{
    std::vector<Object*> items;
    for (const std::uint64_t number : numbers)
        items.push_back(&integer(static_cast<std::int64_t>(number)));
    return make(Kind::Tuple, items);
}

Object& Graph::numberList(SharedNumberList numbers)
{
    Object& object = make(Kind::NumberList);
    object.m_numbers = &m_numberLists.emplace_back(std::move(numbers));
    return object;
}

Object& Graph::withItem(const Object& tuple, std::size_t index, Object& item)
{
    std::vector<Object*> items(tuple.items().begin(), tuple.items().end());
    items.at(index) = &item;
    return make(Kind::Tuple, items);
}

Object& Graph::call(Object& callee, Object& arguments, CallStyle style, Object* keywords)
{
    const std::array parts = {&callee, &arguments, keywords};
    Object& object = make(Kind::Call, Objects(parts).first(keywords ? 3 : 2));
    object.m_callStyle = style;
    m_calls.push_back(&object);
    return object;
}

Object& Graph::call(std::string_view module, std::string_view name, std::initializer_list<Object*> arguments)
{
    return call(global(module, name), tuple(arguments));
}

Object& Graph::persistentId(Object& id)
{
    return make(Kind::PersistentId, std::array{&id});
}

void Graph::setArguments(Object& call, Object& arguments)
{
    assert(call.is(Kind::Call));
    call.m_parts = withItem(make(Kind::Tuple, {call.m_parts, call.m_size}), 1, arguments).m_parts;
}

void Graph::setArgument(Object& call, std::size_t index, Object& argument)
{
    setArguments(call, withItem(call.arguments(), index, argument));
}

} // namespace ckpt::pickle
