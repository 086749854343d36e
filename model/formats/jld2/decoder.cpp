#include "model/formats/jld2/decoder.h"

#include "model/codecs/julia/types.h"

#include <algorithm>

namespace ckpt::jld2 {
namespace {

using namespace julia;
using Class = Datatype::Class;

/// As much of the range as there is.
ByteSpan partOf(ByteSpan bytes, std::uint64_t offset, std::uint64_t size)
{
    bytes = bytes.subspan(std::min(offset, bytes.size()));
    return bytes.first(std::min(size, bytes.size()));
}

bool isDictType(const Object* type)
{
    return isType(type, "Base.Dict") || isType(type, "Base.IdDict") || isType(type, "Base.ImmutableDict");
}

} // namespace

Decoder::Decoder(const SharedBytes& file, Contents& contents)
    : m_contents(contents), m_graph(contents.graph), m_records(file), m_encodings(*this, m_graph), m_objects(m_graph)
{
}

Refs Decoder::valuesOf(const Attribute& attribute)
{
    const Encoding& encoding = m_encodings.of(attribute.datatype);
    const std::uint64_t count = elementCount(attribute.dataspace.shape);
    if (encoding.datatype->size == 0 || count > attribute.data.size() / encoding.datatype->size)
        throw Error(ErrorKind::Malformed, "An attribute is shorter than its shape.");
    return decodeEach(encoding, attribute.data, count);
}

Ref Decoder::valueOf(const Attribute& attribute)
{
    const Refs values = valuesOf(attribute);
    if (values.size() != 1)
        throw Error(ErrorKind::Malformed, "An attribute does not hold one value.");
    return values.front();
}

Ref Decoder::lostBytes(Ref type)
{
    const Finding* cause = m_missingBytes ? m_missingBytes : m_unwrittenBytes;
    if (!cause)
        throw Error(ErrorKind::Malformed, "An object has fewer bytes than its type needs.");
    return m_graph.lost(cause, type);
}

Refs Decoder::decodeEach(const Encoding& encoding, ByteSpan bytes, std::uint64_t count)
{
    limits::nodes.enforce(count); // A long list is shown as a group, with an entry for each element.
    m_graph.charge(count);
    const std::uint64_t size = encoding.datatype->size;
    Refs items;
    items.reserve(count);
    while (items.size() < count)
        items.push_back(decode(encoding, partOf(bytes, items.size() * size, size), Form::Inline));
    return items;
}

Ref Decoder::decode(const Encoding& encoding, ByteSpan bytes, Form form)
{
    if (!encoding.writtenType)
        return decodeStored(encoding, bytes, form);
    return undoHook(encoding.type, decodeStored(encoding, bytes, form));
}

Ref Decoder::decodeStored(const Encoding& encoding, ByteSpan bytes, Form form)
{
    const Datatype& datatype = *encoding.datatype;
    Ref type = encoding.storedType();
    if (encoding.isEmpty) // A mutable struct has an identity even without data.
        return form == Form::Inline || slotTypesOf(type) ? m_encodings.singletonOf(type)
                                                         : m_graph.add({.kind = Kind::Struct, .type = type});
    if (datatype.typeClass == Class::Compound)
        return decodeCompound(encoding, bytes, form);
    if (bytes.size() < datatype.size)
        return lostBytes(type);

    switch (datatype.typeClass) {
    case Class::String: return m_graph.string(std::string(asText(bytes)));
    case Class::VariableLength: return decodeVariable(encoding, bytes);
    case Class::Reference: return load<Address>(bytes) == 0 ? m_graph.intern({}) : objectAt(load<Address>(bytes));
    default: break;
    }
    if (!type)
        return m_graph.add({.kind = Kind::Foreign, .text = "opaque HDF5 data"});
    return datatype.isBigEndian ? m_graph.bits(type, Bytes(bytes.rbegin(), bytes.rend())) : m_graph.bits(type, bytes);
}

Ref Decoder::decodeVariable(const Encoding& encoding, ByteSpan bytes)
{
    const std::optional<Bytes> stored = m_records.heapObject(bytes);
    if (encoding.datatype->isText) {
        if (!stored)
            return m_graph.intern({});
        std::string text(asText(*stored));
        return isType(encoding.storedType(), "Core.Symbol") ? m_graph.symbol(std::move(text))
                                                            : m_graph.string(std::move(text));
    }
    const NestingGuard guard(m_sequenceDepth);
    const Encoding& element = *encoding.members.front();
    Refs items = stored ? decodeEach(element, *stored, stored->size() / element.datatype->size) : Refs();
    const bool isUnion = isType(encoding.storedType(), "Core.Union"); // As the first versions wrote one.
    return m_graph.intern(
        {.kind = isUnion ? Kind::Union : Kind::Array, .form = Form::AsVector, .items = std::move(items)});
}

Ref Decoder::decodeCompound(const Encoding& encoding, ByteSpan bytes, Form form)
{
    const NestingGuard guard(m_compoundDepth);
    Refs items;
    items.reserve(encoding.fields.size());
    for (const Encoding::Field& field : encoding.fields) {
        const Datatype& member = encoding.datatype->members[field.member];
        items.push_back(field.constant ? field.constant
                                       : decode(*encoding.members[field.member],
                                                partOf(bytes, member.offset, member.size), Form::Inline));
    }

    Ref type = encoding.storedType();
    if (encoding.isTypeRecord() && items.size() == 2)
        return makeType(items[0], items[1]);
    if (isType(type, "Core.Union") && items.size() == 3) { // A description, the DataTypes, and the UnionAlls.
        Refs members = items[1]->items;
        members.insert(members.end(), items[2]->items.begin(), items[2]->items.end());
        return m_graph.intern({.kind = Kind::Union, .items = std::move(members)});
    }
    if (!type)
        return m_graph.add({.kind = Kind::Foreign, .text = "an HDF5 compound"});

    const bool isTuple = isType(type, "Core.Tuple");
    Object object = {.kind = isTuple ? Kind::Tuple : Kind::Struct,
                     .form = isTuple ? Form::Usual : form,
                     .type = type,
                     .fields = encoding.names,
                     .items = std::move(items)};
    return isTuple || form == Form::Inline ? m_graph.intern(std::move(object)) : m_graph.add(std::move(object));
}

Ref Decoder::makeType(const Object* name, const Object* parameters)
{
    if (name->kind != Kind::String || parameters->kind != Kind::Array)
        return name->kind == Kind::Undefined && !m_unwrittenBytes ? m_graph.intern({}) : lostBytes(nullptr);
    const Refs& given = parameters->items;
    const std::int64_t repeats = name->text == "NTuple" && given.size() == 2 ? integerIn(given[0]).value_or(-1) : -1;
    if (repeats < 0)
        return m_graph.type(name->text, given);
    limits::nodes.enforce(repeats);
    return m_graph.type("Core.Tuple", Refs(repeats, given[1]));
}

/// JLD2's own hooks are undone here. A package's stay in the graph, since only that package can undo them.
Ref Decoder::undoHook(Ref type, Ref written)
{
    const bool isOwnHook = isDictType(type) || isType(type, "Core.Tuple");
    if (isOwnHook && written->kind == Kind::Lost)
        return m_graph.lost(written->damage, type);
    if (isDictType(type)) {
        Ref wrapped = written->field("kvvec");
        if (Ref dict = makeDict(type, wrapped ? wrapped : written, wrapped ? Form::Usual : Form::AsVector))
            return dict;
    } else if (isOwnHook) {
        if (std::optional<Refs> items = elementsOf(written); items && items->size() == type->items.size())
            return m_graph.intern(
                {.kind = Kind::Tuple, .form = Form::AsVector, .type = type, .items = std::move(*items)});
    }
    // An undefined field stays one. An object that is still being decoded looks the same, but is not interned.
    if (written->kind == Kind::Undefined && written->isInterned)
        return written;
    return m_graph.add({.kind = Kind::Custom, .type = type, .items = {written}});
}

Ref Decoder::makeDict(Ref type, Ref pairs, Form form)
{
    if (pairs->kind == Kind::Lost)
        return m_graph.lost(pairs->damage, type);
    const std::optional<Refs> entries = elementsOf(pairs);
    if (!entries)
        return nullptr;
    Object dict = {.kind = Kind::Dict, .form = form, .type = type};
    for (Ref entry : *entries) {
        Ref key = entry->field("first");
        Ref value = entry->kind == Kind::Lost ? entry : entry->field("second");
        // Format 0.1.1 does not name a field that has no data, such as the values of a Set.
        const auto orSingleton = [&](Ref part, std::size_t position) {
            return part || !parameterOf(type, position) ? part : m_encodings.singletonOf(parameterOf(type, position));
        };
        if (entry->kind == Kind::Lost || (is(key, Kind::Lost) && !isType(type, "Base.IdDict")))
            key = m_graph.inventedKey(dict.items.size() / 2 + 1);
        else if (entry->kind != Kind::Struct)
            return nullptr;
        if (entry->kind == Kind::Struct && !dict.fields) {
            const auto lacks = [&](std::size_t position, std::string_view name) {
                return !entry->field(name) || (entry->items.size() == 2 && entry->omits(position));
            };
            dict.fields = m_graph.keep(Fields{.omitted = {lacks(0, "first"), lacks(1, "second")}});
        }
        dict.items.insert(dict.items.end(), {orSingleton(key, 0), orSingleton(value, 1)});
    }
    return std::ranges::count(dict.items, nullptr) == 0 ? m_graph.add(std::move(dict)) : nullptr;
}

std::optional<Refs> Decoder::elementsOf(const Object* array)
{
    if (array->kind == Kind::Array) {
        m_graph.charge(array->items.size());
        return array->items;
    }
    const StoredArray* stored = storedArray(array);
    if (!stored || !array->elements->storage.bytes)
        return std::nullopt;
    limits::headerBytes.enforce(array->elements->storage.size);
    return decodeEach(*stored->encoding, readToDecode(*array->elements->storage.bytes),
                      elementCount(array->elements->shape));
}

const StoredArray* Decoder::storedArray(const Object* buffer) const
{
    return buffer->elements && buffer->elements->origin ? &m_storedArrays[*buffer->elements->origin] : nullptr;
}

} // namespace ckpt::jld2
