#include "model/formats/jld2/encodings.h"

#include "model/codecs/julia/types.h"
#include "model/formats/jld2/decoder.h"

namespace ckpt::jld2 {
namespace {

using namespace julia;
using Class = Datatype::Class;

std::string numberTypeName(const Datatype& number)
{
    const std::string bits = std::to_string(std::uint64_t{8} * number.size);
    if (number.typeClass == Class::FixedPoint)
        return (number.isSigned ? "Core.Int" : "Core.UInt") + bits;
    return number.typeClass == Class::BitField ? "Core.Bool" : "Core.Float" + bits;
}

std::vector<Address> addressesIn(const Attribute* attribute)
{
    std::vector<Address> addresses;
    for (std::size_t i = 0; attribute && i + sizeof(Address) <= attribute->data.size(); i += sizeof(Address))
        addresses.push_back(load<Address>(attribute->data, i));
    return addresses;
}

std::vector<std::string> textsOf(const Refs& strings)
{
    return mapEach(strings, [](const Object* string) { return string->text; });
}

bool includesInOrder(const std::vector<std::string>& names, const std::vector<Datatype>& members)
{
    std::size_t matched = 0;
    for (const std::string& name : names)
        matched += matched < members.size() && members[matched].name == name ? 1 : 0;
    return matched == members.size();
}

/// Format 0.1.1 names only the fields that have data. A tuple's other slots can be told from its type.
std::vector<std::string> fieldNamesOf(const Encoding& encoding)
{
    const Refs* slots = slotTypesOf(encoding.storedType());
    std::vector<std::string> names = slotNamesOf(encoding.storedType());
    while (isType(encoding.storedType(), "Core.Tuple") && names.size() < slots->size())
        names.push_back(std::to_string(names.size() + 1));
    const bool fits = slots && names.size() == slots->size() && includesInOrder(names, encoding.datatype->members);
    return fits ? names : encoding.names->names;
}

} // namespace

bool Encoding::isTypeRecord() const
{
    const std::vector<Datatype>& parts = datatype->members;
    return parts.size() == 2 && parts[0].name == "name" && parts[0].isText && parts[1].name == "parameters" &&
           parts[1].typeClass == Class::VariableLength;
}

const Encoding& Encodings::of(const DatatypeUse& use)
{
    if (use.committed)
        return committedAt(*use.committed);
    const Encoding*& known = m_plain[use.message];
    if (!known)
        known = &plain(keep(use.message));
    return *known;
}

const Datatype& Encodings::keep(const std::string& message)
{
    return m_datatypes.emplace_back(Datatype::parse(m_messages.emplace_back(message)));
}

Encoding& Encodings::plain(const Datatype& datatype)
{
    m_graph.charge(1);
    Encoding& encoding = m_encodings.emplace_back(Encoding{.datatype = &datatype});
    if (datatype.isNumber())
        encoding.type = m_graph.type(numberTypeName(datatype));
    Fields names;
    for (const Datatype& member : datatype.members) {
        encoding.fields.push_back({.member = encoding.members.size()});
        encoding.members.push_back(&plain(member));
        names.names.push_back(member.name);
    }
    if (datatype.typeClass == Class::Compound)
        encoding.names = m_graph.keep(std::move(names));
    return encoding;
}

const Encoding& Encodings::committedAt(Address address)
{
    if (const auto failure = m_failures.find(address); failure != m_failures.end())
        throw Error(failure->second);
    if (const auto known = m_committed.find(address); known != m_committed.end()) {
        if (!known->second)
            throw Error(ErrorKind::Truncated, "The record of a type cannot be read."); // It contains itself.
        return *known->second;
    }
    const NestingGuard guard(m_depth);
    const Encoding*& encoding = m_committed[address];
    try {
        encoding = &readCommitted(address);
    } catch (const Error& error) {
        m_failures.emplace(address, error);
        throw;
    }
    return *encoding;
}

const Encoding& Encodings::readCommitted(Address address)
{
    const ObjectHeader header = m_decoder.checkedHeaderAt(address);
    if (!header.isCommittedType() || header.datatype->committed)
        throw Error(ErrorKind::Malformed, "The record of a type is missing.");
    Encoding& encoding = plain(keep(header.datatype->message));
    const Attribute* type = header.attribute("julia_type");
    if (!type)
        return encoding;

    encoding.isCommitted = true;
    encoding.isEmpty = header.attribute("empty") != nullptr;
    // The type of types describes itself.
    encoding.type = type->datatype.committed == address ? m_graph.type("Core.DataType") : m_decoder.objectAt(address);
    m_commitsBool = m_commitsBool || isType(encoding.type, "Core.Bool");
    if (const Attribute* written = header.attribute("written_type"))
        encoding.writtenType = m_decoder.valueOf(*written);
    if (encoding.datatype->typeClass == Class::Compound)
        readFields(header, encoding);
    return encoding;
}

void Encodings::readFields(const ObjectHeader& header, Encoding& encoding)
{
    const std::vector<Datatype>& members = encoding.datatype->members;
    const Attribute* listing = header.attribute("field_names");
    const bool listsAll = listing != nullptr;
    m_listsAllFields = m_listsAllFields || listsAll;
    const std::vector<Address> types = addressesIn(header.attribute(listsAll ? "field_types" : "field_datatypes"));
    const Refs* slots = slotTypesOf(encoding.storedType());
    const std::vector<std::string> all = listsAll ? textsOf(m_decoder.valuesOf(*listing)) : fieldNamesOf(encoding);
    m_graph.charge(all.size());
    if (!includesInOrder(all, members) || (listsAll && all.size() != types.size()))
        throw Error(ErrorKind::Malformed, "The fields of a type do not match its layout.");

    encoding.fields.clear();
    Fields names = {.names = all};
    std::size_t member = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const std::size_t position = listsAll ? i : member;
        const Address address = position < types.size() ? types[position] : 0;
        names.omitted.push_back(member == members.size() || members[member].name != all[i]);
        if (names.omitted.back()) {
            encoding.fields.push_back({.constant = singletonOf(listsAll ? m_decoder.objectAt(address) : (*slots)[i])});
            continue;
        }
        if (address != 0)
            encoding.members[member] = &committedAt(address);
        const Datatype& committed = *encoding.members[member]->datatype;
        if (committed.size != members[member].size || committed.message.size() != members[member].message.size())
            throw Error(ErrorKind::Malformed, "The fields of a type do not match its layout.");
        encoding.fields.push_back({.member = member++});
    }
    encoding.names = m_graph.keep(std::move(names));
}

} // namespace ckpt::jld2
