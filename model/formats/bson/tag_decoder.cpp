#include "model/formats/bson/tag_decoder.h"

#include "model/codecs/julia/buffers.h"
#include "model/codecs/julia/field_names.h"
#include "model/codecs/julia/types.h"
#include "model/core/words.h"
#include "model/io/error.h"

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
    if (std::optional<Refs> unpacked = elementsOf(m_graph, parameters.object))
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
    return bufferOf(m_graph, type, std::move(shape), Storage::at(m_file, data.bytes), data.damage);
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
    const std::optional<Refs> keys = halves.size() == 2 ? elementsOf(m_graph, halves[0]) : std::nullopt;
    std::optional<Refs> values = keys ? elementsOf(m_graph, halves[1]) : std::nullopt;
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
