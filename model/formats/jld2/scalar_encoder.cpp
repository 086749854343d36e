#include "model/formats/jld2/scalar_encoder.h"

#include <algorithm>
#include <array>

namespace ckpt::jld2 {
namespace {

using namespace julia;
using spell::TypeUse;

std::string nameOfField(const Object* record, std::size_t position)
{
    return record->hasFieldNames() ? record->fields->names[position] : std::to_string(position + 1);
}

TypeTable::Entry emptyEntry(Ref type)
{
    return {.datatype = spell::opaqueType(1), .type = type, .isEmpty = true};
}

} // namespace

ScalarEncoder::ScalarEncoder(Assembler& file, Graph& graph, TypeTable& table, const Encodings* source,
                             std::function<Draft(Ref)> referenceTo)
    : m_file(file),
      m_graph(graph),
      m_table(table),
      m_source(source),
      m_referenceTo(std::move(referenceTo)),
      m_types(graph)
{
}

ScalarEncoder::Dataset ScalarEncoder::datasetOf(Ref object)
{
    Scalar scalar = scalarOf(object);
    return {.type = m_table.useOf(scalar.entry, [&] { return fieldListOf(scalar.record); }),
            .space = {.kind = scalar.entry.isEmpty ? Dataspace::Kind::Null : Dataspace::Kind::Scalar},
            .data = std::move(scalar.data)};
}

TypeTable::Entry ScalarEncoder::numberEntry(Ref type, std::uint64_t size) const
{
    if (isType(type, "Base.Complex") && dtypeOf(type) != DType::Unknown) {
        const std::string part = spell::numberType(type->items.front()->text);
        return {spell::compoundType(std::to_array<spell::Member>({{"re", part}, {"im", part}})), type};
    }
    const bool isOpaqueBool = isType(type, "Core.Bool") && m_source && m_source->commitsBool();
    std::string datatype = isOpaqueBool ? std::string() : spell::numberType(type->text);
    if (!datatype.empty() && Datatype::parse(datatype).size == size)
        return {std::move(datatype)};
    return {spell::opaqueType(size), type};
}

ScalarEncoder::Scalar ScalarEncoder::scalarOf(Ref object)
{
    switch (object->kind) {
    case Kind::Bits: return {numberEntry(object->type, object->text.size()), Draft(object->text)};
    case Kind::String:
    case Kind::Symbol:
        return {{spell::textType(), object->kind == Kind::Symbol ? m_types.typeOf(object) : nullptr},
                m_file.onHeap(object->text.size(), Draft(object->text))};
    case Kind::Type: return {{TypeTable::recordDatatype(), m_types.typeOf(object)}, m_table.recordOf(object)};
    case Kind::Union: return unionOf(object);
    case Kind::Buffer:
    case Kind::Array: return {{spell::referenceType()}, m_referenceTo(object)};
    case Kind::Custom: return hooked(object->type, object->items.front());
    case Kind::Dict: return hooked(object->type, writtenFormOf(object));
    case Kind::Tuple:
        if (object->form != Form::AsVector)
            return structOf(object);
        return hooked(object->type,
                      m_graph.add({.kind = Kind::Array, .type = parameterOf(object->type, 0), .items = object->items}));
    case Kind::Struct: return structOf(object);
    default: throw Error(ErrorKind::Unsupported, "The file holds something that is no Julia value.");
    }
}

/// A value of `type` that is stored as `written`.
ScalarEncoder::Scalar ScalarEncoder::hooked(Ref type, Ref written)
{
    const NestingGuard guard(m_depth);
    Scalar scalar = scalarOf(written);
    if (!scalar.entry.writtenType)
        scalar.entry.writtenType = m_types.typeOf(written);
    scalar.entry.type = type;
    return scalar;
}

Ref ScalarEncoder::writtenFormOf(const Object* dict)
{
    // Pair is defined in Core from Julia 1.7 on, and has always been known to Base.
    Ref pairType = m_graph.type("Base.Pair", dict->type->items);
    const Fields* fields = m_graph.keep(Fields{{"first", "second"}, {dict->omits(0), dict->omits(1)}});
    Refs pairs;
    for (std::size_t i = 0; i + 1 < dict->items.size(); i += 2)
        pairs.push_back(m_graph.add(
            {.kind = Kind::Struct, .type = pairType, .fields = fields, .items = {dict->items[i], dict->items[i + 1]}}));
    Ref vector = m_graph.add({.kind = Kind::Array, .type = pairType, .items = std::move(pairs)});
    if (dict->form == Form::AsVector)
        return vector;
    return m_graph.add({.kind = Kind::Struct,
                        .type = m_graph.type("JLD2.SerializedDict"),
                        .fields = m_graph.keep(Fields{.names = {"kvvec"}}),
                        .items = {vector}});
}

ScalarEncoder::Scalar ScalarEncoder::structOf(Ref record)
{
    std::vector<spell::Member> members;
    Draft data;
    for (std::size_t i = 0; i < record->items.size(); ++i) {
        if (record->omits(i))
            continue;
        Ref item = record->items[i];
        const std::optional<TypeTable::Entry> number =
            item->kind == Kind::Bits ? std::optional(numberEntry(item->type, item->text.size())) : std::nullopt;
        const bool isInline = number && !number->type;
        members.push_back({nameOfField(record, i), isInline ? number->datatype : spell::referenceType()});
        data.append(isInline ? Draft(item->text) : m_referenceTo(item));
    }
    if (members.empty())
        return {emptyEntry(m_types.typeOf(record))};
    return {{spell::compoundType(members), m_types.typeOf(record)}, std::move(data), record};
}

/// Format 0.2.0 names the fields that have no data too, for a Julia that lacks the struct's definition.
Draft ScalarEncoder::fieldListOf(const Object* record)
{
    const bool omitsAny = record && record->fields && std::ranges::count(record->fields->omitted, true) > 0;
    // JLD2 0.4 ignores the list, so a new file has it wherever the type alone does not tell the fields.
    if (!omitsAny || (m_source ? !m_source->listsAllFields() : slotTypesOf(record->type) != nullptr))
        return {};
    Draft names;
    Draft types;
    for (std::size_t i = 0; i < record->items.size(); ++i) {
        const std::string name = nameOfField(record, i);
        names.append(m_file.onHeap(name.size(), Draft(name)));
        record->omits(i) ? types.address(m_table.commit(emptyEntry(m_types.typeOf(record->items[i]))))
                         : types.zeros(sizeof(Address));
    }
    const Dataspace list = Dataspace::listOf(record->items.size());
    return spell::attribute("field_names", TypeUse::plain(spell::textType()), list, names)
        .append(spell::attribute("field_types", TypeUse::plain(spell::referenceType()), list, types));
}

ScalarEncoder::Scalar ScalarEncoder::unionOf(const Object* object)
{
    Ref type = m_graph.type("Core.Union");
    if (object->form == Form::AsVector) {
        Draft records;
        for (Ref member : object->items)
            records.append(m_table.recordOf(member));
        return {{spell::sequenceType(TypeTable::recordDatatype()), type}, m_file.onHeap(object->items.size(), records)};
    }
    Refs plain;
    Refs parametric;
    for (Ref member : object->items)
        (member->kind == Kind::Type ? plain : parametric).push_back(member);
    const std::string references = spell::sequenceType(spell::referenceType());
    const auto members = std::to_array<spell::Member>(
        {{"description", spell::textType()}, {"datatype", references}, {"unionall", references}});
    Draft data = m_file.onHeap(type->text.size(), Draft(type->text)); // JLD2 does not read the description.
    data.append(m_table.referencesTo(plain)).append(m_table.referencesTo(parametric));
    return {{spell::compoundType(members), type}, std::move(data)};
}

} // namespace ckpt::jld2
