#include "model/formats/julia/rewriter.h"

#include "model/io/error.h"

#include <algorithm>
#include <array>

namespace ckpt::julia {
namespace {

/// What `Random.default_rng()` gives. It has no state of its own.
constexpr std::string_view defaultGenerator = "Random.TaskLocalRNG";

bool isUnionAll(const Object* object)
{
    const bool isSpelled =
        object->kind == Kind::Document ? object->text == "unionall" : isType(object->type, "Core.UnionAll");
    return isSpelled && object->field("var") && object->field("body");
}

/// Also true for a type that is too large to search.
bool mayMention(const Object* type, const Object* variable)
{
    constexpr std::size_t mostParts = 1000;
    std::vector parts = {type};
    for (std::size_t next = 0; next < parts.size(); ++next) {
        if (parts[next] == variable || parts.size() + parts[next]->items.size() > mostParts)
            return true;
        parts.insert(parts.end(), parts[next]->items.begin(), parts[next]->items.end());
    }
    return false;
}

} // namespace

Rewriter::Rewriter(Graph& graph, Ref root)
    : m_graph(graph), m_factory(graph), m_outline(root, graph.stopToken()), m_copies(graph)
{
    for (const Object& object : graph.objects()) {
        if (isGpuArray(&object) && integerIn(parameterOf(object.type, 1)))
            m_gpuTypeNames.insert(object.type->text);
    }
    if (graph.hasLosses())
        m_damaged = withHolders(graph, [](Object& each) { return each.kind == Kind::Lost || each.isPartial; });
}

void Rewriter::fill(Ref array, const TensorReader& values)
{
    Ref filled = m_factory.array(values);
    if (const Storage& storage = filled->elements->storage; isGpuNumberType(array->type) && values.shape().empty())
        filled = m_factory.number(values.dtype(), storage.bytes->read({0, storage.size}));
    m_replacements[array] = filled;
}

bool Rewriter::rename(Ref dictionary, Ref key, const std::string& name)
{
    if (!isDictionary(dictionary) || (key->kind != Kind::String && key->kind != Kind::Symbol))
        return false;
    m_renames[{dictionary, key}] = key->kind == Kind::String ? m_graph.string(name) : m_graph.symbol(name);
    return true;
}

bool Rewriter::isDropped(Ref object) const
{
    if (const std::optional<FoundArray> array = findArray(object)) {
        const bool hasNoValues = array->isPointerOnly || array->damage;
        return m_dropped.contains(array->identity) || (hasNoValues && !m_replacements.contains(array->identity));
    }
    const bool isContainer = isDictionary(object) || object->kind == Kind::Tuple || object->kind == Kind::Array ||
                             object->kind == Kind::Custom || (object->kind == Kind::Struct && !object->items.empty());
    return !isContainer && m_damaged.contains(object);
}

/// Null for an array that stays as it is.
Ref Rewriter::replacementFor(const FoundArray& array)
{
    if (const auto known = m_replacements.find(array.identity); known != m_replacements.end())
        return known->second;
    if (!array.gpuType || array.identity->kind == Kind::Buffer)
        return array.gpuType ? array.identity : nullptr;

    Elements elements = array.elements;
    if (!elements.storage.bytes || elements.dtype == DType::Unknown)
        throw Error(ErrorKind::Refused, "The bytes of a " + displayNameOf(array.gpuType) + " cannot be decoded." +
                                            (elements.whyUnreadable.empty() ? "" : " " + elements.whyUnreadable));
    const std::uint64_t size = elementCount(elements.shape) * sizeOf(elements.dtype);
    elements.storage = {.bytes = slice(elements.storage.bytes, {array.byteOffset, size}), .size = size};
    return m_replacements[array.identity] = m_graph.add(
               {.kind = Kind::Buffer, .type = array.elementType, .elements = m_graph.keep(std::move(elements))});
}

Ref Rewriter::typeIfWhole(Ref type)
{
    return type && !m_damaged.contains(type) && !is(type, Kind::Lost) ? rewrite(type) : nullptr;
}

Ref Rewriter::rewrite(Ref object)
{
    if (isDropped(object)) {
        m_retyped.insert(object);
        return m_graph.nothing();
    }
    if (isGpuGenerator(object)) {
        m_effects.generatorTypes.insert(displayNameOf(object->type));
        m_retyped.insert(object); // JLD2 stores no field for the new one.
        return m_graph.singleton(m_graph.type(defaultGenerator));
    }
    const std::optional<FoundArray> array = findArray(object);
    if (Ref replacement = array && !array->isWrapped ? replacementFor(*array) : nullptr) {
        if (m_damaged.contains(object) || typeIfWhole(m_factory.typeOf(object)) != m_factory.typeOf(replacement))
            m_retyped.insert(object);
        return replacement;
    }
    if (object->kind == Kind::Buffer || object->kind == Kind::Foreign || (!object->type && object->items.empty()))
        return object;
    if (!object->isInterned)
        return m_copies.get(object, [&] { return copy(object); });

    // Every cycle passes through an object with identity, so an interned one needs no placeholder.
    if (const auto known = m_internedCopies.find(object); known != m_internedCopies.end())
        return known->second;
    const NestingGuard guard(m_depth);
    Ref copied = copy(object);
    return m_internedCopies[object] = copied;
}

Refs Rewriter::rewriteEach(const Refs& objects)
{
    return mapEach(objects, [&](Ref object) { return rewrite(object); });
}

Ref Rewriter::copy(Ref object)
{
    if (object->kind == Kind::Struct && isOfGpuPackage(object->type))
        m_effects.deviceTypes.insert(displayNameOf(object->type));
    if (object->kind == Kind::Type)
        return copyType(object);
    if (isDictionary(object))
        return copyDictionary(object);

    Refs items = rewriteEach(object->items);
    if (isUnionAll(object)) { // CuArray{T,N,M} where M has become an Array, which has no use for M.
        Ref body = rewrite(object->field("body"));
        if (!mayMention(body, rewrite(object->field("var"))))
            return body;
    }

    const bool holdsRetyped = std::ranges::any_of(object->items, [&](Ref item) { return m_retyped.contains(item); });
    if (!holdsRetyped && !object->isPartial && !m_damaged.contains(object->type))
        return copyAsItIs(object, std::move(items));
    switch (object->kind) {
    case Kind::Tuple: return copyTuple(object, items);
    case Kind::Struct: return isNamedTuple(object) ? copyTuple(object, items) : copyStruct(object, std::move(items));
    case Kind::Array:
        m_retyped.insert(object);
        return m_graph.add(
            {.kind = Kind::Array, .type = m_graph.any(), .elements = object->elements, .items = std::move(items)});
    case Kind::Custom:
        if (!m_damaged.contains(object->type) && !m_demoted.contains(object->items.front()))
            break;
        m_retyped.insert(object); // The hook could not be undone.
        m_demoted.insert(object);
        return items.front();
    default: break;
    }
    return copyAsItIs(object, std::move(items));
}

Ref Rewriter::copyAsItIs(Ref object, Refs items)
{
    Object copied = *object;
    copied.type = typeIfWhole(object->type);
    copied.items = std::move(items);
    return object->isInterned ? m_graph.intern(std::move(copied)) : m_graph.add(std::move(copied));
}

Ref Rewriter::copyType(Ref type)
{
    if (isGpuGeneratorType(type))
        return m_graph.type(defaultGenerator);
    if (isGpuNumberType(type) && !type->items.empty())
        return rewrite(type->items[0]);
    if ((isGpuArrayType(type) || m_gpuTypeNames.contains(type->text)) && type->items.size() >= 2)
        return m_graph.type("Core.Array", {rewrite(type->items[0]), rewrite(type->items[1])});
    return copyAsItIs(type, rewriteEach(type->items));
}

Ref Rewriter::copyTuple(Ref tuple, const Refs& items)
{
    const Refs* declared = slotTypesOf(tuple->type);
    const bool keepsSlots = declared && declared->size() == items.size() && tuple->form != Form::AsVector;
    std::vector<ValueFactory::Slot> slots;
    for (std::size_t i = 0; i < items.size(); ++i) {
        const bool isSame = keepsSlots && !m_retyped.contains(tuple->items[i]);
        slots.push_back({items[i], isSame ? typeIfWhole((*declared)[i]) : nullptr, tuple->omits(i)});
    }
    m_retyped.insert(tuple);
    return tuple->kind == Kind::Struct && tuple->hasFieldNames() ? m_factory.namedTuple(tuple->fields->names, slots)
                                                                 : m_factory.tuple(slots);
}

Ref Rewriter::copyDictionary(Ref dictionary)
{
    Object copied = {.kind = dictionary->kind, .form = dictionary->form, .fields = dictionary->fields};
    std::array<bool, 2> isWidened = {};
    for (std::size_t i = 0; i + 1 < dictionary->items.size(); i += 2) {
        Ref key = dictionary->items[i];
        Ref value = dictionary->items[i + 1];
        if (isDropped(value) || (isDropped(key) && m_outline.plainValues().isPlain(value)))
            continue;
        // An optimiser's state can outlive the weight that is its key. The key's name then stands in for it.
        const auto renamed = m_renames.find({dictionary, key});
        Ref newKey = isDropped(key) ? m_graph.string(m_outline.nameOfKey(key).text) : rewrite(key);
        copied.items.insert(copied.items.end(),
                            {renamed == m_renames.end() ? newKey : renamed->second, rewrite(value)});
        isWidened[0] = isWidened[0] || isDropped(key) || m_retyped.contains(key) || key->form == Form::Invented;
        isWidened[1] = isWidened[1] || m_retyped.contains(value);
    }

    if (dictionary->type) {
        Refs parameters;
        for (Ref parameter : dictionary->type->items) {
            Ref whole = parameters.size() < 2 && isWidened.at(parameters.size()) ? nullptr : typeIfWhole(parameter);
            parameters.push_back(whole ? whole : m_graph.any());
        }
        copied.type = m_graph.type(dictionary->type->text, std::move(parameters));
        if (copied.type != typeIfWhole(dictionary->type))
            m_retyped.insert(dictionary);
    }
    return m_graph.add(std::move(copied));
}

} // namespace ckpt::julia
