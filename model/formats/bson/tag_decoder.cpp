#include "model/formats/bson/tag_decoder.h"

#include "model/codecs/julia/types.h"
#include "model/core/words.h"
#include "model/formats/bson/field_names.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::bson {
namespace {

using namespace julia;

const Element& required(const Element& document, std::string_view key, std::initializer_list<ElementType> types)
{
    const Element* found = document.find(key);
    if (!found || std::ranges::find(types, found->type) == types.end())
        throw Error(ErrorKind::Malformed, "A Julia value has no valid \"" + std::string(key) + "\".");
    return *found;
}

std::string tagOf(const Element& document)
{
    const Element* tag = document.find("tag");
    if (tag && tag->type == ElementType::String)
        return tag->text;
    // Keys come in hash order, so a cut can take the tag and leave what it describes.
    const Element* data = document.damage ? document.find("data") : nullptr;
    if (!data || document.items.size() > 3)
        return {};
    return document.find("size") || data->type == ElementType::Binary ? "array" : "struct";
}

/// The one kind of number that makes up a tuple or a static array, if there is one.
DType laneTypeOf(const Object* type)
{
    if (bareNameOf(type) == "SArray")
        return dtypeOf(parameterOf(type, 1));
    const bool isUniform =
        isType(type, "Core.Tuple") && std::ranges::adjacent_find(type->items, std::not_equal_to()) == type->items.end();
    return isUniform ? dtypeOf(parameterOf(type, 0)) : DType::Unknown;
}

bool namesFloats(const Object* type)
{
    return std::ranges::any_of(type->items,
                               [](const Object* each) { return kindOf(dtypeOf(each)) == DTypeKind::Float; });
}

} // namespace

Ref TagDecoder::valueOf(const Element& element)
{
    switch (element.type) {
    case ElementType::String: return m_graph.string(element.text);
    case ElementType::Binary: return buffer(typeFor(m_graph, DType::UInt8), {element.bytes.size}, element);
    case ElementType::Array:
        return m_graph.add({.kind = Kind::Array,
                            .isPartial = element.damage != nullptr,
                            .damage = element.damage,
                            .items = valuesOf(element)});
    default: return element.object;
    }
}

Refs TagDecoder::valuesOf(const Element& array)
{
    return mapEach(array.items, [&](const Element& item) { return valueOf(item); });
}

Ref TagDecoder::decodeDocument(const Element& document)
{
    const std::string tag = tagOf(document);
    if (tag == "datatype")
        return decodeType(document);
    if (tag == "array")
        return decodeArray(document);
    if (tag == "struct")
        return decodeStruct(document);
    if (tag == "symbol")
        return m_graph.symbol(required(document, "name", {ElementType::String}).text);
    if (tag == "tuple") {
        const Element& data = required(document, "data", {ElementType::Array});
        return m_graph.intern(
            {.kind = Kind::Tuple, .isPartial = data.damage != nullptr, .damage = data.damage, .items = valuesOf(data)});
    }
    if (isAmong(tag, {"ref", "svec", "unionall", "jl_bottom_type", "jl_anonymous"}))
        return decodeOther(document, tag);
    return decodeGroup(document);
}

Ref TagDecoder::decodeGroup(const Element& document)
{
    m_entries.spend(document.items.size());
    Refs pairs;
    for (const Element& item : document.items)
        pairs.insert(pairs.end(), {m_graph.symbol(item.key), valueOf(item)});
    // A tagged document that was cut before its tag is no dictionary.
    const auto isOfTagged = [](const Element& item) {
        return isAmong(item.key, {"type", "size", "name", "params", "ref", "path", "typename", "body", "var"});
    };
    if (document.damage && std::ranges::all_of(document.items, isOfTagged))
        return m_graph.lost(document.damage);
    return m_graph.add({.kind = Kind::Group, .items = std::move(pairs)});
}

Ref TagDecoder::decodeType(const Element& document)
{
    if (document.damage)
        return m_graph.lost(document.damage);
    std::string name;
    for (const Element& part : required(document, "name", {ElementType::Array}).items)
        name.append(name.empty() ? "" : ".").append(part.text);
    if (name == "Core.Void" || name == "Main.Core.Void") // Julia 0.6.
        name = "Core.Nothing";

    const Element& parameters = required(document, "params", {ElementType::Array, ElementType::Document});
    if (parameters.type == ElementType::Array)
        return m_graph.type(name, valuesOf(parameters));
    // Parameters that are all of one bits type, as in Val{3}, were collected into an array of it.
    if (std::optional<Refs> unpacked = unpack(parameters.object))
        return m_graph.type(name, std::move(*unpacked));
    return m_graph.add({.kind = Kind::Type, .form = Form::Packed, .text = name, .items = {parameters.object}});
}

Ref TagDecoder::decodeArray(const Element& document)
{
    Ref type = required(document, "type", {ElementType::Document}).object;
    const Element& size = required(document, "size", {ElementType::Array});
    std::optional<Shape> shape = size.damage ? std::nullopt : shapeIn(valuesOf(size));
    if (!shape)
        throw Error(ErrorKind::Malformed, "An array has no valid size.");
    const Element* data = document.find("data");
    if (document.damage && !data) {
        const Elements* elements = m_graph.keep(Elements{.shape = *shape, .dtype = dtypeOf(type), .holdsFloats = true});
        return m_graph.add({.kind = Kind::Buffer, .type = type, .elements = elements, .damage = document.damage});
    }

    data = &required(document, "data", {ElementType::Binary, ElementType::Array});
    if (data->type == ElementType::Binary)
        return type->kind == Kind::Lost ? m_graph.lost(type->damage) : buffer(type, std::move(*shape), *data);
    if (data->damage) // Some elements are lost, so the shape does not apply.
        return valueOf(*data);
    if (elementCount(*shape) != data->items.size())
        throw Error(ErrorKind::Malformed, "An array's size does not match its elements.");
    const Elements* elements = m_graph.keep(Elements{.shape = std::move(*shape)});
    return m_graph.add({.kind = Kind::Array, .type = type, .elements = elements, .items = valuesOf(*data)});
}

Ref TagDecoder::buffer(Ref type, Shape shape, const Element& data)
{
    const std::uint64_t count = elementCount(shape);
    Elements elements = {.shape = std::move(shape), .dtype = dtypeOf(type), .storage = Storage::at(m_file, data.bytes)};
    const bool isNumeric = elements.dtype != DType::Unknown;
    if (isNumeric && checkedMultiply(count, sizeOf(elements.dtype)) != data.bytes.size)
        throw Error(ErrorKind::Malformed, "An array's size does not match its data.");
    if (!isNumeric && count > 0) {
        m_graph.charge(type->items.size());
        const DType lane = laneTypeOf(type);
        elements.holdsFloats = namesFloats(type) && data.bytes.size > 0;
        if (lane != DType::Unknown && data.bytes.size % checkedMultiply(count, sizeOf(lane)) == 0) {
            elements.dtype = lane;
            elements.lanes = data.bytes.size / count / sizeOf(lane);
        }
    }

    Ref array = m_graph.add(
        {.kind = Kind::Buffer, .type = type, .elements = m_graph.keep(std::move(elements)), .damage = data.damage});
    if (!isNumeric && count <= mostListed)
        array->items = unpack(array).value_or(Refs());
    return array;
}

/// Fails for a struct, whose layout only its definition knows.
std::optional<Refs> TagDecoder::unpack(const Object* array)
{
    if (array->kind == Kind::Array) {
        m_graph.charge(array->items.size());
        return array->items;
    }
    if (array->kind != Kind::Buffer || !array->elements->storage.isWhole())
        return std::nullopt;
    const Storage& storage = array->elements->storage;
    const std::uint64_t count = elementCount(array->elements->shape);
    if (count == 0 || storage.size % count != 0 || storage.size / count > kibibyte || count > m_file->size())
        return count == 0 ? std::optional(Refs()) : std::nullopt;

    m_graph.charge(count);
    const Bytes bytes = storage.bytes->read({0, storage.size});
    const std::uint64_t size = storage.size / count;
    Refs items;
    while (items.size() < count) {
        items.push_back(unpackOne(array->type, ByteSpan(bytes).subspan(items.size() * size, size)));
        if (!items.back())
            return std::nullopt;
    }
    return items;
}

Ref TagDecoder::unpackOne(Ref type, ByteSpan bytes)
{
    if (bytes.empty())
        return isType(type, "Core.Tuple") ? nullptr : m_graph.singleton(type);
    const auto isReal = [](DType dtype) { return dtype != DType::Unknown && kindOf(dtype) != DTypeKind::Complex; };
    if ((isReal(dtypeOf(type)) && sizeOf(dtypeOf(type)) == bytes.size()) || isType(type, "Core.Char"))
        return m_graph.bits(type, bytes);
    if (!isType(type, "Core.Tuple"))
        return nullptr;
    Refs items;
    std::size_t offset = 0;
    for (Ref slot : type->items) {
        const std::size_t size = sizeOf(dtypeOf(slot));
        offset = (offset + size - 1) / size * size; // Aligned as in C.
        if (!isReal(dtypeOf(slot)) || offset + size > bytes.size())
            return nullptr;
        items.push_back(m_graph.bits(slot, bytes.subspan(offset, size)));
        offset += size;
    }
    return m_graph.intern({.kind = Kind::Tuple, .items = std::move(items)});
}

Ref TagDecoder::decodeStruct(const Element& document)
{
    const Element* data = document.find("data");
    const bool lacksType = document.damage && !document.find("type");
    Ref type = lacksType ? m_graph.lost(document.damage) : required(document, "type", {ElementType::Document}).object;
    if (document.damage && (!data || data->type != ElementType::Array))
        return m_graph.lost(document.damage, is(type, Kind::Type) ? type : nullptr);
    data = &required(document, "data", {ElementType::Array, ElementType::Binary});
    if (data->type == ElementType::Binary) {
        m_file->require(data->bytes);
        limits::textBytes.enforce(data->bytes.size);
        return m_graph.bits(type, m_file->read(data->bytes));
    }

    const bool isPartial = data->damage != nullptr;
    Refs items = valuesOf(*data);
    if (Ref dict = decodeDict(type, items, data->damage))
        return dict;
    if (items.empty() && !isPartial)
        return m_graph.singleton(type);

    const Fields*& fields = m_structFields[{type, items.size(), isPartial}];
    if (!fields)
        fields = m_graph.keep(Fields{.names = fieldNamesOf(type, items.size(), isPartial)});
    // A named tuple's other slots are restored from its type. Any other struct cannot be rebuilt from a part.
    if (isPartial && !isType(type, "Core.NamedTuple") && fields->names.size() > items.size())
        fields = m_graph.keep(Fields{.names = {fields->names.begin(), fields->names.begin() + std::ssize(items)}});
    return m_graph.add({.kind = Kind::Struct,
                        .isPartial = isPartial,
                        .type = type,
                        .fields = fields,
                        .damage = data->damage,
                        .items = std::move(items)});
}

/// Null if this is no dictionary, or one whose keys or values cannot be told apart.
Ref TagDecoder::decodeDict(Ref type, const Refs& halves, const Finding* damage)
{
    if (!isType(type, "Base.Dict") && !isType(type, "Base.IdDict") && !isType(type, "Base.ObjectIdDict"))
        return nullptr;
    if (!damage && halves.size() == 2)
        damage = halves[1]->damage;
    const std::optional<Refs> keys = halves.size() == 2 ? unpack(halves[0]) : std::nullopt;
    std::optional<Refs> values = keys ? unpack(halves[1]) : std::nullopt;
    if (!keys || (!damage && (!values || values->size() != keys->size())))
        return nullptr;

    Refs pairs;
    for (std::size_t i = 0; i < keys->size(); ++i)
        pairs.insert(pairs.end(), {(*keys)[i], values && i < values->size() ? (*values)[i] : m_graph.lost(damage)});
    return m_graph.add({.kind = Kind::Dict, .type = type, .items = std::move(pairs)});
}

/// The other tags describe types or parts of them. They are interned like types, so two uses of a closure are equal.
Ref TagDecoder::decodeOther(const Element& document, const std::string& tag)
{
    if (document.damage)
        return m_graph.lost(document.damage);
    std::vector<std::string> keys;
    Refs items;
    for (const Element& item : document.items) {
        if (item.key == "tag")
            continue;
        keys.push_back(item.key);
        const bool isList = item.type == ElementType::Array;
        items.push_back(isList ? m_graph.intern({.kind = Kind::Array, .items = valuesOf(item)}) : valueOf(item));
    }
    const Fields*& fields = m_documentFields[keys];
    if (!fields)
        fields = m_graph.keep(Fields{.names = keys});
    return m_graph.intern({.kind = Kind::Document, .fields = fields, .text = tag, .items = std::move(items)});
}

} // namespace ckpt::bson
