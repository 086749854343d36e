#include "model/formats/jld2/type_table.h"

#include <fmt/core.h>

#include <array>

namespace ckpt::jld2 {

using namespace julia;
using spell::TypeUse;

TypeTable::TypeTable(Assembler& file, Graph& graph, std::function<Label(Ref)> labelOf)
    : m_file(file), m_graph(graph), m_labelOf(std::move(labelOf))
{
}

std::string TypeTable::recordDatatype()
{
    static const std::string datatype = spell::compoundType(std::to_array<spell::Member>(
        {{"name", spell::textType()}, {"parameters", spell::sequenceType(spell::referenceType())}}));
    return datatype;
}

Draft TypeTable::referencesTo(const Refs& objects)
{
    Draft references;
    for (Ref object : objects)
        references.address(m_labelOf(object));
    return objects.empty() ? Draft().zeros(Datatype::variableLengthSize) : m_file.onHeap(objects.size(), references);
}

Draft TypeTable::recordOf(Ref type)
{
    if (type->kind != Kind::Type)
        throw Error(ErrorKind::Unsupported, "The file has a value whose type is not a Julia type.");
    const auto [record, isNew] = m_records.try_emplace(type);
    if (isNew)
        record->second = m_file.onHeap(type->text.size(), Draft(type->text)).append(referencesTo(type->items));
    return record->second;
}

Draft TypeTable::typeAttribute(std::string_view name, Ref type)
{
    const TypeUse typeOfTypes = useOf({recordDatatype(), m_graph.type("Core.DataType")});
    return spell::attribute(name, typeOfTypes, {}, recordOf(type));
}

Label TypeTable::commit(const Entry& entry, const std::function<Draft()>& attributes)
{
    const auto [known, isNew] = m_labels.try_emplace({entry.type, entry.writtenType, entry.datatype});
    if (!isNew)
        return known->second;
    const Label label = known->second = m_file.newLabel(); // The type of types asks for itself below.

    constexpr std::uint8_t neverShared = 0x40;
    Draft messages = spell::message(MessageType::Datatype, Draft(entry.datatype), neverShared);
    messages.append(typeAttribute("julia_type", entry.type));
    if (entry.writtenType)
        messages.append(typeAttribute("written_type", entry.writtenType));
    if (entry.isEmpty)
        messages.append(spell::attribute("empty", TypeUse::plain(spell::numberType("Core.UInt8")), {}, Draft("\x01")));
    if (attributes)
        messages.append(attributes());
    m_file.addHeader(label, messages);
    m_order.push_back(label);
    return label;
}

TypeUse TypeTable::useOf(const Entry& entry, const std::function<Draft()>& attributes)
{
    return entry.type ? TypeUse::committed(commit(entry, attributes)) : TypeUse::plain(entry.datatype);
}

Label TypeTable::commit(const Encoding& encoding)
{
    const Entry entry = {std::string(encoding.datatype->message), encoding.type, encoding.writtenType};
    return commit(entry, [&] {
        Draft members;
        for (const Encoding* member : encoding.members)
            member->isCommitted ? members.address(commit(*member)) : members.zeros(sizeof(Address));
        const Dataspace list = Dataspace::listOf(encoding.members.size());
        return encoding.members.empty()
                   ? Draft()
                   : spell::attribute("field_datatypes", TypeUse::plain(spell::referenceType()), list, members);
    });
}

TypeUse TypeTable::useOf(const Encoding& encoding)
{
    return encoding.isCommitted ? TypeUse::committed(commit(encoding)) : TypeUse::plain(encoding.datatype->message);
}

Draft TypeTable::links() const
{
    Draft links;
    for (std::size_t i = 0; i < m_order.size(); ++i)
        links.append(spell::link(fmt::format("{:08}", i + 1), m_order[i]));
    return links;
}

} // namespace ckpt::jld2
