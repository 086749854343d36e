#include "model/formats/julia_translation/translator.h"

#include "model/core/words.h"
#include "model/formats/julia/editing.h"

#include <fmt/core.h>

#include <utility>

namespace ckpt::julia {
namespace {

/// Pointers, and the structs with which Julia and JLD2 describe types and memory. Each format has its own way with
/// them.
bool isInternal(const Object* type)
{
    const std::string_view name = bareNameOf(type);
    const bool isOrdinary = isAmong(name, {"Nothing", "NamedTuple", "Pair", "Box"}) || name.starts_with('#');
    return (packageOf(type) == "Core" && !isOrdinary) || packageOf(type) == "JLD2";
}

/// Whether Julia is sure to hold an array's elements of this type by reference. The writers store no others so.
bool isHeldByReference(const Object* type)
{
    return isType(type, "Core.String") || isType(type, "Core.Symbol") ||
           (isType(type, "Core.Array") && dtypeOf(parameterOf(type, 0)) != DType::Unknown);
}

std::string describe(const Object* object)
{
    switch (object->kind) {
    case Kind::Undefined: return "an undefined field";
    case Kind::Union: return "a Union";
    case Kind::Type: return object->fields ? "an anonymous function" : "the type " + displayNameOf(object);
    case Kind::Document: return object->text == "jl_anonymous" ? "an anonymous function" : "a type or a module";
    case Kind::Foreign: return object->text;
    case Kind::Buffer:
    case Kind::Array:
        return object->type ? "an array of " + displayNameOf(object->type) : "an object that cannot be read";
    default: return "a value of the type " + displayNameOf(object->type);
    }
}

} // namespace

Translator::Translator(Contents& contents, std::string_view formatName, std::string_view reservedName)
    : m_contents(contents), m_factory(contents.graph), m_formatName(formatName), m_reservedName(reservedName)
{
}

std::optional<WritePlan> Translator::plan(const Checkpoint& source, const Edits& edits)
{
    try {
        std::optional<WritePlan> plan =
            applyEdits(m_contents, source, edits, [this](Ref object) { return translate(object); });
        if (!plan)
            throwUnsupported("a new name for a key that is not text");
        planFile(m_contents, *plan);
        return plan;
    } catch (const Error& error) {
        refuseToLoseStructs(m_contents, error);
        return std::nullopt;
    }
}

void Translator::throwUnsupported(const std::string& what) const
{
    throw Error(ErrorKind::Unsupported, fmt::format("Only Julia can carry {} over to {}.", what, m_formatName));
}

Ref Translator::translate(Ref object)
{
    if (const auto known = m_copies.find(object); known != m_copies.end())
        return known->second;
    const NestingGuard guard(m_depth);
    Ref copied = object == m_contents.root ? copyVariables(object) : copy(object);
    return m_copies[object] = copied;
}

Refs Translator::translateEach(const Refs& objects)
{
    return mapEach(objects, [&](Ref object) { return translate(object); });
}

Ref Translator::tryType(Ref type)
{
    try {
        return type ? translate(type) : nullptr;
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unsupported)
            throw;
        return nullptr;
    }
}

Ref Translator::copy(Ref object)
{
    switch (object->kind) {
    case Kind::String:
    case Kind::Symbol: return object;
    case Kind::Tuple: return copyTuple(object);
    case Kind::Buffer: return copyBuffer(object);
    case Kind::Array: return copyArray(object);
    case Kind::Dict:
    case Kind::Group: return copyDictionary(object);
    case Kind::Bits:
        if (!bareNameOf(object->type).ends_with("Ptr"))
            return graph().bits(translate(object->type), asBytes(object->text));
        break;
    case Kind::Struct:
        if (!isInternal(object->type))
            return isNamedTuple(object) ? copyTuple(object) : translateStruct(object);
        break;
    case Kind::Type:
        if (object->form != Form::Packed && object->form != Form::Abridged)
            return graph().type(object->text, translateEach(object->items));
        break;
    default: break;
    }
    throwUnsupported(describe(object));
}

Ref Translator::copyVariables(const Object* root)
{
    Refs pairs;
    for (std::size_t i = 0; i + 1 < root->items.size(); i += 2) {
        const std::string& name = root->items[i]->text;
        if (name == m_reservedName || name.empty() || name == "." ||
            name.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
            throwUnsupported("the variable named \"" + name + "\"");
        pairs.insert(pairs.end(), {graph().string(name), translate(root->items[i + 1])});
    }
    return graph().add({.kind = Kind::Group, .items = std::move(pairs)});
}

/// A JLD2 group has strings for keys, and a BSON document symbols.
Ref Translator::copyDictionary(Ref dictionary)
{
    const bool isGroup = dictionary->kind == Kind::Group;
    const bool hasLayout = isType(dictionary->type, "Base.Dict") || isType(dictionary->type, "Base.IdDict");
    if (!isGroup && (!hasLayout || dictionary->type->items.size() != 2))
        throwUnsupported(describe(dictionary));
    Ref groupKey = graph().type(m_contents.library == Library::Jld2 ? "Core.String" : "Core.Symbol");
    Refs parameters = isGroup ? Refs{groupKey, graph().any()} : dictionary->type->items;
    for (Ref& parameter : parameters) {
        Ref spelled = tryType(parameter);
        parameter = spelled ? spelled : graph().any();
    }

    Ref copied = m_copies[dictionary] = graph().add(
        {.kind = Kind::Dict, .type = graph().type(isGroup ? "Base.Dict" : dictionary->type->text, parameters)});
    copied->items = translateEach(dictionary->items);
    Fields fields;
    for (std::size_t i = 0; i < parameters.size() && i < copied->items.size(); ++i)
        fields.omitted.push_back(ValueFactory::holdsNoData(copied->items[i]) &&
                                 m_factory.typeOf(copied->items[i]) == parameters[i]);
    copied->fields = graph().keep(std::move(fields));
    return copied;
}

Ref Translator::arrayOf(const Object* original, Refs items)
{
    Ref element = isHeldByReference(original->type) ? tryType(original->type) : nullptr;
    const Shape shape = original->elements ? original->elements->shape : Shape{original->items.size()};
    return graph().add({.kind = Kind::Array,
                        .type = element ? element : graph().any(),
                        .elements = graph().keep(Elements{.shape = shape}),
                        .items = std::move(items)});
}

Ref Translator::copyArray(Ref array)
{
    if (array->form == Form::Memory)
        throwUnsupported("a Memory");
    Ref copied = m_copies[array] = arrayOf(array, {});
    copied->items = translateEach(array->items);
    return copied;
}

Ref Translator::copyBuffer(Ref buffer)
{
    const Elements& elements = *buffer->elements;
    if (buffer->form == Form::Memory)
        throwUnsupported("a Memory");
    if (!elements.storage.bytes || elements.storage.byteOrder != std::endian::little)
        throwUnsupported(describe(buffer) + " in this encoding");
    if (dtypeOf(buffer->type) != DType::Unknown)
        return buffer;
    if (std::cmp_equal(buffer->items.size(), elementCount(elements.shape)))
        return arrayOf(buffer, translateEach(buffer->items));
    return translateRecords(buffer);
}

/// A tuple or a named tuple. The slots of the latter keep their declared types, where the other format has those.
Ref Translator::copyTuple(const Object* tuple)
{
    const Refs* declared = tuple->kind == Kind::Struct ? slotTypesOf(tuple->type) : nullptr;
    const std::vector<std::string> names = slotNamesOf(tuple->type);
    if (tuple->kind == Kind::Struct &&
        (!declared || declared->size() != tuple->items.size() || names.size() != declared->size()))
        throwUnsupported(describe(tuple));

    std::vector<ValueFactory::Slot> slots;
    for (std::size_t i = 0; i < tuple->items.size(); ++i) {
        Ref item = translate(tuple->items[i]);
        Ref type = declared ? tryType((*declared)[i]) : nullptr;
        slots.push_back({item, type, ValueFactory::holdsNoData(item) && type == m_factory.typeOf(item)});
    }
    return declared ? m_factory.namedTuple(names, slots) : m_factory.tuple(slots);
}

bool Translator::mayHaveIdentity(const Object* record)
{
    return !record->isInterned && !isNothing(record) && !bareNameOf(record->type).starts_with('#');
}

Ref Translator::beginStruct(Ref original)
{
    Ref type = translate(original->type);
    return m_copies[original] = graph().add({.kind = Kind::Struct, .type = type});
}

} // namespace ckpt::julia
