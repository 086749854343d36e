#include "model/codecs/julia/graph.h"

#include "model/io/error.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

/// A type's name is searched at each of its instances, and no real one comes near this.
constexpr std::size_t longestTypeName = 4 * kibibyte;

/// BSON.jl has written Main.Core.Float32, and JLD2 Core.Core.Float32, Tuple and NTuple.
std::string usualSpelling(std::string_view name)
{
    for (const std::string_view doubled : {"Main.Core.", "Main.Base.", "Core.Core.", "Base.Base."}) {
        if (name.starts_with(doubled))
            name.remove_prefix(doubled.find('.') + 1);
    }
    return std::string(name == "Tuple" ? "Core.Tuple" : name);
}

} // namespace

Ref Object::field(std::string_view name) const
{
    if (!hasFieldNames())
        return nullptr;
    const auto found = std::ranges::find(fields->names, name);
    return found == fields->names.end() ? nullptr : items[found - fields->names.begin()];
}

std::size_t Graph::ByContent::operator()(const Object* object) const
{
    std::size_t hash = std::hash<std::string>()(object->text) + indexOf(object->kind);
    const auto mix = [&](Ref part) { hash = (hash ^ std::hash<Ref>()(part)) * 0x9E3779B97F4A7C15 + (hash >> 32); };
    mix(object->type);
    std::ranges::for_each(object->items, mix);
    return hash;
}

bool Graph::ByContent::operator()(const Object* a, const Object* b) const
{
    return a->kind == b->kind && a->form == b->form && a->type == b->type && a->fields == b->fields &&
           a->text == b->text && a->items == b->items;
}

const Fields* Graph::keep(Fields fields)
{
    for (const std::string& name : fields.names)
        m_text.spend(name.size());
    return &m_fields.emplace_back(std::move(fields));
}

const Elements* Graph::keep(Elements elements)
{
    // An array takes several times the memory of another object, so arrays are held to the lower limit of the tree.
    limits::nodes.enforce(m_elements.size() + 1);
    return &m_elements.emplace_back(std::move(elements));
}

void Graph::charge(std::uint64_t objects)
{
    throwIfCancelled(m_stop);
    m_work.spend(objects);
}

Ref Graph::add(Object object)
{
    if (object.kind == Kind::Type && object.text.size() > longestTypeName)
        throw Error(ErrorKind::Malformed, "The name of a type is too long to be real.");
    charge(1 + object.items.size());
    m_text.spend(object.text.size());
    m_hasLosses = m_hasLosses || object.kind == Kind::Lost || object.isPartial;
    object.isInterned = false;
    return &m_objects.emplace_back(std::move(object));
}

Ref Graph::intern(Object object)
{
    if (object.isPartial)
        return add(std::move(object));
    if (const auto known = m_interned.find(&object); known != m_interned.end()) {
        charge(object.items.size()); // A few bytes can ask for a long tuple again and again.
        return *known;
    }
    Ref added = add(std::move(object));
    added->isInterned = true;
    m_interned.insert(added);
    return added;
}

Ref Graph::bits(Ref type, ByteSpan bytes)
{
    return intern({.kind = Kind::Bits, .type = type, .text = std::string(asText(bytes))});
}

Ref Graph::integer(std::int64_t number)
{
    return bits(type("Core.Int64"), std::as_bytes(std::span(&number, 1)));
}

Ref Graph::type(std::string_view name, Refs parameters)
{
    return intern({.kind = Kind::Type, .text = usualSpelling(name), .items = std::move(parameters)});
}

Ref Graph::inventedKey(std::uint64_t number)
{
    return add({.kind = Kind::String, .form = Form::Invented, .text = "unnamed_" + std::to_string(number)});
}

Ref Graph::lost(const Finding* damage, Ref type)
{
    return add({.kind = Kind::Lost, .type = type, .damage = damage});
}

std::vector<const Object*> reachableFrom(const Object* root, bool (*wanted)(const Object*))
{
    std::vector<const Object*> found;
    std::unordered_set<const Object*> seen;
    for (std::vector pending = {root}; !pending.empty();) {
        const Object* object = pending.back();
        pending.pop_back();
        const bool isWanted = wanted(object);
        if ((!isWanted && object->items.empty()) || !seen.insert(object).second)
            continue;
        if (isWanted)
            found.push_back(object);
        pending.insert(pending.end(), object->items.begin(), object->items.end());
    }
    return found;
}

std::unordered_set<Ref> withHolders(Graph& graph, bool (*isSought)(Object&))
{
    std::unordered_map<Ref, Refs> holders;
    Refs pending;
    for (Object& object : graph.objects()) {
        if (isSought(object))
            pending.push_back(&object);
        for (Ref item : object.items)
            holders[item].push_back(&object);
        holders[object.type].push_back(&object);
    }
    std::unordered_set<Ref> found;
    while (!pending.empty()) {
        Ref object = pending.back();
        pending.pop_back();
        if (found.insert(object).second)
            pending.insert(pending.end(), holders[object].begin(), holders[object].end());
    }
    return found;
}

} // namespace ckpt::julia
