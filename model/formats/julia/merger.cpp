#include "model/formats/julia/merger.h"

#include "model/codecs/julia/types.h"
#include "model/formats/julia/arrays.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

bool lacksValues(Object& object)
{
    const std::optional<FoundArray> array = findArray(&object);
    return object.kind == Kind::Lost || object.isPartial || object.damage || (array && array->isPointerOnly);
}

/// The objects that lack values, and their holders. Losses that only the scan found are marked in the graph first.
std::unordered_set<Ref> damagedObjectsIn(Graph& graph, const Twins& twins)
{
    std::set<std::uint64_t> offsets;
    for (const TensorId id : twins.lost) {
        const Tensor& tensor = twins.cut.tensor(id);
        const std::optional<Extent>& extent = twins.cut.storage(tensor.view.storage).extent;
        if (extent && tensor.status == TensorStatus::Ok)
            offsets.insert(extent->range.offset);
    }
    const Finding* damage = graph.keep(Finding{.code = FindingCode::ZeroFilled});
    for (Object& object : graph.objects()) {
        const std::optional<Extent> extent = object.elements ? object.elements->storage.extent : std::nullopt;
        if (extent && !object.damage && offsets.contains(extent->range.offset))
            object.damage = damage;
    }
    return withHolders(graph, lacksValues);
}

/// Whether their items correspond. A type that damage took is no difference.
bool areAlike(const Object* own, const Object* twin)
{
    const bool hasFixedSlots = own->kind == Kind::Struct || own->kind == Kind::Tuple;
    return own->kind == twin->kind && (!hasFixedSlots || own->items.size() == twin->items.size()) &&
           (!is(own->type, Kind::Type) || !twin->type || bareNameOf(own->type) == bareNameOf(twin->type));
}

/// Vectors may differ in length, since a history such as that of the loss grows between saves.
bool areAlike(const FoundArray& own, const FoundArray& twin)
{
    const Shape& shape = own.elements.shape;
    return !own.shapeIsKnown ||
           (own.elements.dtype == twin.elements.dtype &&
            (shape == twin.elements.shape || (shape.size() == 1 && twin.elements.shape.size() == 1)));
}

bool isLeaf(const Object* object)
{
    return object->items.empty() || object->kind == Kind::Buffer || object->kind == Kind::Type ||
           object->kind == Kind::Union;
}

} // namespace

Merger::Merger(const Twins& twins, Contents& cut, Contents& twin)
    : m_twins(twins), m_twin(twin), m_plain(twins.stop), m_damaged(damagedObjectsIn(cut.graph, twins))
{
}

bool Merger::fits(Ref own, Ref twin)
{
    if (own->kind == Kind::Lost || (isPlain(own) && isPlain(twin)))
        return true;
    const std::optional<FoundArray> ownArray = findArray(own);
    const std::optional<FoundArray> twinArray = findArray(twin);
    if (ownArray && ownArray->isPointerOnly && isPlain(twin)) // A number on a device.
        return ownArray->elements.shape.empty();
    return ownArray && twinArray ? areAlike(*ownArray, *twinArray) : areAlike(own, twin);
}

Ref Merger::merge(Ref variables)
{
    pair(variables, m_twin.root);
    // An entry can be keyed by an array, so such entries are paired after the arrays.
    for (; !m_dictionaries.empty(); m_dictionaries.pop_front())
        pairKeyedEntries(m_dictionaries.front().first, m_dictionaries.front().second);
    return build(variables, m_twin.root);
}

std::vector<Merger::Entry> Merger::entriesOf(const Object* own, const Object* twin)
{
    using Name = std::pair<const Object*, std::string>;
    const auto nameOf = [&](Ref key, const Object* identity) {
        return m_plain.hasText(key) ? Name(nullptr, m_plain.textOf(key)) : Name(identity, {});
    };

    std::vector<Entry> entries;
    std::map<Name, std::size_t> positions;
    for (std::size_t i = 0; own && i + 1 < own->items.size(); i += 2) {
        Ref key = own->items[i];
        if (key->kind == Kind::Lost || key->form == Form::Invented)
            continue;
        positions.emplace(nameOf(key, key), entries.size());
        entries.push_back({.ownKey = key, .own = own->items[i + 1]});
    }
    for (std::size_t i = 0; i + 1 < twin->items.size(); i += 2) {
        const auto counterpart = m_counterparts.find(twin->items[i]);
        const auto position =
            positions.find(nameOf(twin->items[i], counterpart == m_counterparts.end() ? twin : counterpart->second));
        Entry& entry = position == positions.end() ? entries.emplace_back() : entries[position->second];
        entry.twinKey = twin->items[i];
        entry.twin = twin->items[i + 1];
    }

    // If each file has one variable that the other lacks, and they fit, it was renamed.
    const auto onlyOwn = std::ranges::find(entries, nullptr, &Entry::twin);
    if (twin == m_twin.root && std::ranges::count(entries, nullptr, &Entry::twin) == 1 &&
        std::ranges::count(entries, nullptr, &Entry::own) == 1 && fits(onlyOwn->own, entries.back().twin)) {
        onlyOwn->twinKey = entries.back().twinKey;
        onlyOwn->twin = entries.back().twin;
        entries.pop_back();
    }
    return entries;
}

void Merger::pair(Ref own, Ref twin)
{
    if (own->kind == Kind::Lost || !fits(own, twin) || !m_paired.emplace(own, twin).second)
        return;
    if (!twin->isInterned)
        m_counterparts.emplace(twin, own);
    if (isLeaf(twin) || !areAlike(own, twin))
        return;

    const NestingGuard guard(m_depth);
    if (!isDictionary(twin)) {
        for (std::size_t i = 0; i < std::min(own->items.size(), twin->items.size()); ++i)
            pair(own->items[i], twin->items[i]);
        return;
    }
    for (const Entry& entry : entriesOf(own, twin)) {
        if (entry.own && entry.twin)
            pair(entry.own, entry.twin);
    }
    m_dictionaries.emplace_back(own, twin);
}

/// A key that survives nowhere else is matched by its position, which is the same in the saves of one run.
void Merger::pairKeyedEntries(const Object* own, const Object* twin)
{
    std::set<Ref> unmatched;
    for (const Entry& entry : entriesOf(own, twin)) {
        if (!entry.twin && !m_plain.hasText(entry.ownKey))
            unmatched.insert(entry.ownKey);
    }
    for (std::size_t i = 0; i < std::min(own->items.size(), twin->items.size()); i += 2) {
        if (unmatched.contains(own->items[i]) && !m_counterparts.contains(twin->items[i]))
            pair(own->items[i], twin->items[i]);
    }
    for (const Entry& entry : entriesOf(own, twin)) {
        if (entry.own && entry.twin)
            pair(entry.own, entry.twin);
    }
}

Ref Merger::build(Ref own, Ref twin)
{
    if (!own || own->kind == Kind::Lost) {
        const auto counterpart = m_counterparts.find(twin);
        own = counterpart == m_counterparts.end() ? nullptr : counterpart->second;
    }
    if (own && isWhole(own))
        return own;
    if (own && !fits(own, twin))
        m_twins.refuse("it has something else where the source is cut");
    if (isLeaf(twin) && !isDictionary(twin))
        return twin;
    if (own && !areAlike(own, twin))
        own = nullptr; // A GPU array, where the twin has another kind.

    // An object with identity is changed in place, which also ties any cycle.
    const auto [built, isNew] = m_built.try_emplace({twin->isInterned ? own : nullptr, twin}, twin);
    if (!isNew)
        return built->second;
    const NestingGuard guard(m_depth);
    Refs items = isDictionary(twin) ? buildEntries(own, twin) : buildItems(own, twin);
    if (twin->isInterned && items != twin->items)
        built->second = m_twin.graph.add(*twin);
    if (own && twin->kind == Kind::Array)
        built->second->elements = own->elements;
    built->second->items = std::move(items);
    return built->second;
}

Refs Merger::buildEntries(const Object* own, const Object* twin)
{
    const std::vector<Entry> entries = entriesOf(own, twin);
    const auto named = static_cast<std::size_t>(std::ranges::count_if(entries, &Entry::own));
    const bool lacksEntries =
        !own || own->isPartial || (own->kind == Kind::Group ? twin != m_twin.root : 2 * named < own->items.size());
    Refs items;
    for (const Entry& entry : entries) {
        if (entry.twin && (entry.own || lacksEntries))
            items.insert(items.end(), {build(entry.ownKey, entry.twinKey), build(entry.own, entry.twin)});
        else if (entry.own && !m_damaged.contains(entry.ownKey) && !m_damaged.contains(entry.own))
            items.insert(items.end(), {entry.ownKey, entry.own});
        else if (entry.own)
            m_twins.refuse("it lacks an entry that the source has lost");
    }
    return items;
}

Refs Merger::buildItems(const Object* own, const Object* twin)
{
    if (own && own->items.size() > twin->items.size())
        m_twins.refuse("the list that the cut runs through is shorter in it");
    const bool isTypedByItems = twin->kind != Kind::Array && twin->type && !twin->type->items.empty();
    Refs items;
    for (std::size_t i = 0; i < (own ? own : twin)->items.size(); ++i) {
        Ref item = items.emplace_back(build(own ? own->items[i] : nullptr, twin->items[i]));
        if (isTypedByItems && isPlain(item) && !areAlike(item, twin->items[i]))
            m_twins.refuse("a field of its " + displayNameOf(twin->type) + " has another type");
    }
    return items;
}

} // namespace ckpt::julia
