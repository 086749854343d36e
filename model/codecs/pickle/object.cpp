#include "model/codecs/pickle/object.h"

#include <algorithm>

namespace ckpt::pickle {

Object& Object::missing()
{
    static Object nothing;
    return nothing;
}

std::optional<std::int64_t> Object::integer() const
{
    return is(Kind::Integer) || is(Kind::Bool) || is(Kind::Extension) ? std::optional(m_integer) : std::nullopt;
}

std::optional<double> Object::real() const
{
    if (is(Kind::Integer))
        return static_cast<double>(m_integer);
    return is(Kind::Real) ? std::optional(m_real) : std::nullopt;
}

std::string_view Object::text() const
{
    if (is(Kind::Global))
        return {m_name, m_size};
    return isLiteral() ? m_literal->loaded : std::string_view();
}

SharedBytes Object::bytes() const
{
    if (isLiteral() && m_literal->source)
        return slice(*m_literal->source, m_literal->range);
    return textInMemory(text());
}

std::optional<ByteRange> Object::rangeIn(const ByteSource& source) const
{
    if (isLiteral() && m_literal->source && m_literal->source->get() == &source)
        return m_literal->range;
    return std::nullopt;
}

bool Object::hasParts() const
{
    return is(Kind::Tuple) || is(Kind::FrozenSet) || is(Kind::Unfinished) || is(Kind::Call) || is(Kind::PersistentId);
}

std::span<Object* const> Object::items() const
{
    if (is(Kind::Tuple) || is(Kind::FrozenSet) || is(Kind::Unfinished))
        return {m_parts, m_size};
    return m_contents ? m_contents->items : std::span<Object* const>();
}

Object::Entry* Object::find(std::string_view key) const
{
    const std::span<Entry> all = entries();
    const auto match = std::ranges::find_if(
        all, [&](const Entry& entry) { return entry.key->isString() && entry.key->text() == key; });
    return match == all.end() ? nullptr : &*match;
}

Object& Object::get(std::string_view key) const
{
    const Entry* entry = find(key);
    return entry ? *entry->value : missing();
}

Object& Object::share()
{
    if (exists())
        m_isShared = true;
    return *this;
}

void Object::become(const Object& other)
{
    assert(exists());
    const bool wasShared = m_isShared;
    *this = other;
    m_isShared = wasShared;
    if (hasParts())
        std::ranges::for_each(std::span(m_parts, m_size), &Object::share);
    state().share();
}

} // namespace ckpt::pickle
