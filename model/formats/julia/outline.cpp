#include "model/formats/julia/outline.h"

#include "model/codecs/julia/types.h"
#include "model/core/text.h"
#include "model/formats/julia/arrays.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

Ref identityOf(Ref object)
{
    const std::optional<FoundArray> array = findArray(object);
    return array ? array->identity : withoutHooks(object);
}

Shape shapeOf(Ref object)
{
    const std::optional<FoundArray> array = findArray(object);
    return array ? array->elements.shape : Shape();
}

/// An OrderedDict has no hook, so the file holds its hash table. The entries are in two of its vectors.
bool isOrderedDict(const Object* object)
{
    if (object->kind != Kind::Struct || bareNameOf(object->type) != "OrderedDict")
        return false;
    const Object* keys = object->field("keys");
    const Object* values = object->field("vals");
    return is(keys, Kind::Array) && is(values, Kind::Array) && keys->items.size() == values->items.size() &&
           integerIn(object->field("ndel")) == 0;
}

/// Keys and values in turn.
Refs pairsOf(const Object* container)
{
    if (isDictionary(container))
        return container->items;
    Refs pairs;
    if (isOrderedDict(container)) {
        const Refs& keys = container->field("keys")->items;
        const Refs& values = container->field("vals")->items;
        for (std::size_t i = 0; i < keys.size(); ++i)
            pairs.insert(pairs.end(), {keys[i], values[i]});
    }
    return pairs;
}

std::string below(const std::string& path, std::string_view name)
{
    return path + (path.empty() ? "" : "/") + std::string(name);
}

} // namespace

GroupKind Outline::groupKindOf(const Object* container)
{
    if (isDictionary(container) || isOrderedDict(container))
        return GroupKind::Dictionary;
    if (container->kind == Kind::Struct)
        return isNamedTuple(container) ? GroupKind::NamedTuple : GroupKind::Object;
    return container->kind == Kind::Tuple ? GroupKind::Tuple : GroupKind::List;
}

Segment Outline::nameOfKey(Ref key)
{
    using enum Segment::Kind;
    if (key->kind == Kind::String)
        return {key->form == Form::Invented ? Invented : Key, key->text};
    if (key->kind == Kind::Symbol)
        return {SymbolKey, key->text};
    if (const std::optional<std::int64_t> number = integerIn(key))
        return {NumberKey, std::to_string(*number)};
    if (m_plain.hasText(key))
        return Segment::key(m_plain.textOf(key));
    locateEverything();
    const auto path = m_paths.find(identityOf(key));
    return {Identity, "[" + (path == m_paths.end() ? "?" : path->second) + "]"};
}

std::vector<Outline::Entry> Outline::entriesOf(Ref container, bool withObjectKeys)
{
    std::vector<Entry> entries;
    if (groupKindOf(container) != GroupKind::Dictionary) {
        limits::nodes.enforce(container->items.size());
        const bool isNamed = container->kind == Kind::Struct && container->hasFieldNames();
        for (std::size_t i = 0; i < container->items.size(); ++i)
            entries.push_back(
                {isNamed ? Segment::field(container->fields->names[i]) : Segment::index(i + 1), container->items[i]});
        return entries;
    }

    const Refs pairs = pairsOf(container);
    entries.reserve(pairs.size() / 2);
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
        if (!withObjectKeys && !m_plain.hasText(pairs[i]))
            continue;
        entries.push_back({nameOfKey(pairs[i]), pairs[i + 1], pairs[i]});
        m_keyText.spend(entries.back().name.text.size());
    }
    std::ranges::stable_sort(entries,
                             [](const Entry& a, const Entry& b) { return naturalLess(a.name.text, b.name.text); });
    return entries;
}

Refs Outline::objectKeysOf(const Object* container)
{
    const Refs pairs = pairsOf(container);
    Refs keys;
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
        if (!m_plain.hasText(pairs[i]))
            keys.push_back(pairs[i]);
    }
    return keys;
}

Refs Outline::unnamedKeysOf(Ref dictionary)
{
    if (objectKeysOf(dictionary).empty())
        return {};
    locateEverything();
    return m_unnamedKeys[dictionary];
}

/// A key is named after its place elsewhere, which may come later in the tree. So this walks all the rest first.
void Outline::locateEverything()
{
    if (!m_paths.empty())
        return;
    locate(m_root, {});
    for (; !m_keyedByObjects.empty(); m_keyedByObjects.pop_front())
        locateKeyedEntries(m_keyedByObjects.front());
}

void Outline::locate(Ref object, const std::string& path)
{
    if (m_plain.isPlain(object))
        return;
    Ref identity = identityOf(object);
    m_pathText.spend(path.size());
    const auto [located, isNew] = m_paths.try_emplace(identity, path);
    if (!isNew || findArray(object))
        return;

    const NestingGuard guard(m_depth);
    const std::string& here = located->second;
    for (const Entry& entry : entriesOf(identity, false))
        locate(entry.value, below(here, entry.name.text));
    if (!objectKeysOf(identity).empty())
        m_keyedByObjects.push_back(identity);
}

void Outline::locateKeyedEntries(Ref dictionary)
{
    const std::string& here = m_paths.at(dictionary);
    Refs unnamed = objectKeysOf(dictionary);
    std::erase_if(unnamed, [&](Ref key) { return m_paths.contains(identityOf(key)); });
    std::ranges::stable_sort(unnamed, {}, shapeOf);
    for (std::size_t i = 0; i < unnamed.size(); ++i)
        locate(unnamed[i], below(below(here, keysName), std::to_string(i + 1)));
    m_unnamedKeys[dictionary] = std::move(unnamed);

    for (const Entry& entry : entriesOf(dictionary))
        locate(entry.value, below(here, entry.name.text));
}

} // namespace ckpt::julia
