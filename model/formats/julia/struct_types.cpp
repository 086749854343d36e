#include "model/formats/julia/rewriter.h"

#include <algorithm>

// A file holds a struct's type parameters and its values, but not which field each parameter declares. That has to be
// told from the types that the values had.

namespace ckpt::julia {
namespace {

/// Matching fields with parameters takes their product, and no real struct comes near this.
constexpr std::size_t mostPairings = 100'000;

bool isArrayType(const Object* type)
{
    return isType(type, "Core.Array") || isGpuArrayType(type) || is(type, Kind::Lost);
}

/// Packages bound their parameters, as in `M <: AbstractMatrix`, and Julia refuses a type that breaks a bound.
bool hasBounds(const Object* type)
{
    const std::string_view name = bareNameOf(type);
    return !packageOf(type).empty() && name != "Param" && name != "Pair" && name != "RefValue";
}

} // namespace

std::vector<std::size_t> Rewriter::fieldsTypedBy(Ref parameter, Ref record)
{
    Ref whole = typeIfWhole(parameter);
    std::vector<std::size_t> fields;
    for (std::size_t i = 0; i < record->items.size(); ++i) {
        Ref item = record->items[i];
        Ref type = m_factory.typeOf(item);
        const bool isSame = type == parameter || (whole && typeIfWhole(type) == whole);
        // BSON gives no type for a tuple or for a vector of objects, so those are known by their outline.
        const bool isThatTuple = item->kind == Kind::Tuple && !item->type && isType(parameter, "Core.Tuple") &&
                                 (item->isPartial || item->items.size() == parameter->items.size());
        const bool isThatVector = item->kind == Kind::Array && !item->type && isType(parameter, "Core.Array") &&
                                  dtypeOf(parameterOf(parameter, 0)) == DType::Unknown;
        if ((isSame && type != m_graph.any()) || (m_retyped.contains(item) && (isThatTuple || isThatVector)))
            fields.push_back(i);
    }
    return fields;
}

/// Empty if no parameters fit the new `items`.
std::optional<Refs> Rewriter::parametersFor(Ref record, const Refs& items, std::vector<bool>& isParametric)
{
    const Refs& old = record->type->items;
    Refs arrays; // For the parameters that damage took, which in BSON are as a rule the types of these.
    std::ranges::copy_if(items, std::back_inserter(arrays), [](Ref item) { return item->kind == Kind::Buffer; });
    const bool arraysFit = std::ssize(arrays) == std::ranges::count(old, Kind::Lost, &Object::kind);

    Refs parameters;
    std::size_t nextArray = 0;
    for (auto parameter = old.begin(); parameter != old.end(); ++parameter) {
        if ((*parameter)->kind == Kind::Lost && !arraysFit)
            return std::nullopt;
        if ((*parameter)->kind == Kind::Lost) {
            parameters.push_back(m_factory.typeOf(arrays[nextArray++]));
            continue;
        }
        // As many equal parameters as fields go together in order. One parameter for several fields must suit all.
        std::vector<std::size_t> fields = fieldsTypedBy(*parameter, record);
        if (std::ssize(fields) == std::ranges::count(old, *parameter))
            fields = {fields[std::count(old.begin(), parameter, *parameter)]};
        Ref type = typeIfWhole(*parameter);
        if (std::ranges::any_of(fields, [&](std::size_t i) { return m_retyped.contains(record->items[i]); })) {
            type = m_factory.typeOf(items[fields.front()]);
            if (std::ranges::any_of(fields, [&](std::size_t i) { return m_factory.typeOf(items[i]) != type; }))
                return std::nullopt;
        }
        if (!type)
            return std::nullopt;
        for (const std::size_t i : fields)
            isParametric[i] = true;
        parameters.push_back(type);
    }
    return parameters;
}

Ref Rewriter::copyStruct(Ref record, Refs items)
{
    Ref type = record->type;
    if (record->isPartial || !is(type, Kind::Type) || type->items.size() * items.size() > mostPairings)
        return demoteToTuple(record, items);
    std::vector<bool> isParametric(items.size());
    std::optional<Refs> parameters = parametersFor(record, items, isParametric);
    if (!parameters)
        return demoteToTuple(record, items);

    Fields fields = record->fields ? *record->fields : Fields();
    fields.omitted.resize(items.size());
    bool hasGap = false;
    for (std::size_t i = 0; i < items.size(); ++i) {
        Ref old = record->items[i];
        const bool isGap = isDropped(old) || m_demoted.contains(old);
        const bool mayBeParametric =
            old->kind == Kind::Lost && !old->type && std::ranges::any_of(type->items, isArrayType);
        if (isGap && (mayBeParametric || (isParametric[i] && hasBounds(type))))
            return demoteToTuple(record, items);
        if (m_retyped.contains(old))
            fields.omitted[i] = isParametric[i] && ValueFactory::holdsNoData(items[i]);
        hasGap = hasGap || isDropped(old);
    }
    if (hasGap && packageOf(type).empty())
        m_effects.typesWithGaps.insert(displayNameOf(type));

    Ref newType = m_graph.type(type->text, std::move(*parameters));
    Ref copied = m_graph.add({.kind = Kind::Struct,
                              .form = record->form,
                              .type = newType,
                              .fields = m_graph.keep(std::move(fields)),
                              .items = std::move(items)});
    if (newType != typeIfWhole(type) || ValueFactory::holdsNoData(copied))
        m_retyped.insert(record);
    return copied;
}

/// A named tuple can hold anything, and its fields are reached in the same way.
Ref Rewriter::demoteToTuple(Ref record, const Refs& items)
{
    const std::string name = displayNameOf(record->type);
    m_effects.demotedTypes.insert(name.empty() ? "a struct whose type is lost" : name);
    m_retyped.insert(record);
    m_demoted.insert(record);
    std::vector<ValueFactory::Slot> slots;
    for (Ref item : items)
        slots.push_back({item->kind == Kind::Undefined && item->isInterned ? m_graph.nothing() : item});
    return record->hasFieldNames() ? m_factory.namedTuple(record->fields->names, slots) : m_factory.tuple(slots);
}

} // namespace ckpt::julia
