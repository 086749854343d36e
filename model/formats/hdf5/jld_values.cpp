#include "model/formats/hdf5/jld_values.h"

#include "model/values/element.h"

#include <charconv>

namespace ckpt::hdf5 {
namespace {

/// A list that takes more references than this to spell is a group. That also ends a cycle.
constexpr int mostFoldedReferences = 32;

/// The bits types that HDF5 has no word for, and JLD stores as opaque bytes.
DType opaqueDType(std::string_view type, std::uint64_t size)
{
    const std::string_view name = baseNameOf(type);
    if (name == "Bool" && size == 1)
        return DType::Bool;
    if (size != 2)
        return DType::Unknown;
    if (name == "Float16")
        return DType::Float16;
    return name == "BFloat16" ? DType::BFloat16 : DType::Unknown;
}

std::uint64_t numberIn(std::string_view digits)
{
    std::uint64_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
}

Value opaqueValue(const TypedDatum& typed)
{
    const std::string& bytes = typed.datum->value.text;
    if (const DType dtype = opaqueDType(typed.type, bytes.size()); dtype != DType::Unknown)
        return elementValue(dtype, asBytes(bytes));
    const std::string_view name = baseNameOf(typed.type);
    if (name == "Tuple")
        return Value::ofTuple({});
    return name == "Nothing" || name == "Void" ? Value::none() : Value::opaque(std::string(typed.type));
}

/// Symbols, types and big numbers are records of one string.
std::optional<Value> wrappedText(const TypedDatum& typed)
{
    const std::vector<Datum>& members = typed.datum->items;
    if (members.size() != 1 || members[0].value.kind != Value::Kind::Text || members[0].kind != Datum::Kind::Plain)
        return std::nullopt;
    if (members[0].name == "symbol_")
        return Value::ofSymbol(members[0].value.text);
    const bool isWrapper = members[0].name == "typename_" || baseNameOf(typed.type).starts_with("Big");
    return isWrapper ? std::optional(Value::opaque(members[0].value.text)) : std::nullopt;
}

} // namespace

std::string_view baseNameOf(std::string_view type)
{
    if (type.starts_with('('))
        return "Tuple"; // Julia 0.3
    type = type.substr(0, type.find('{'));
    return type.substr(type.rfind('.') + 1);
}

std::string_view fieldNameOf(const Datum& member)
{
    return std::string_view(member.name).substr(0, member.name.rfind('_'));
}

void JldValues::learnType(const Link& link)
{
    const std::string_view name = textAttributeOf(m_catalog.objectAt(link.target), "julia type");
    m_typesByAddress[link.target] = m_typesByNumber[numberIn(link.name)] = name;
}

DType JldValues::dtypeOf(const Dataset& dataset)
{
    return dataset.typeClass == "opaque" ? opaqueDType(m_typesByAddress[dataset.typeAddress], dataset.elementSize)
                                         : dataset.dtype;
}

TypedDatum JldValues::elementsOf(const Object& object)
{
    return {&m_catalog.elementsAt(object.address), m_typesByAddress[object.dataset.typeAddress]};
}

TypedDatum JldValues::memberOf(const Datum& member)
{
    return {&member, m_typesByNumber[numberIn(std::string_view(member.name).substr(member.name.rfind('_') + 1))]};
}

std::optional<Value> JldValues::plainValue(const TypedDatum& typed)
{
    int referencesLeft = mostFoldedReferences;
    return plainValue(typed, referencesLeft);
}

std::optional<Value> JldValues::plainValue(const TypedDatum& typed, int& referencesLeft)
{
    const Datum& datum = *typed.datum;
    if (datum.kind == Datum::Kind::Plain)
        return datum.value;
    if (datum.kind == Datum::Kind::Opaque)
        return opaqueValue(typed);
    if (datum.kind == Datum::Kind::Reference)
        return datum.target == 0 ? Value::opaque("#undef") : referredValue(datum.target, referencesLeft);

    const bool isRecord = datum.kind == Datum::Kind::Record;
    if (isRecord && baseNameOf(typed.type) != "Tuple")
        return wrappedText(typed);
    std::vector<Value> items;
    for (const Datum& item : datum.items) {
        std::optional<Value> value =
            plainValue(isRecord ? memberOf(item) : TypedDatum{&item, typed.type}, referencesLeft);
        if (!value)
            return std::nullopt;
        items.push_back(std::move(*value));
    }
    return isRecord ? Value::ofTuple(std::move(items)) : Value::ofList(std::move(items));
}

std::optional<Value> JldValues::referredValue(Address address, int& referencesLeft)
{
    try {
        const Object& object = m_catalog.objectAt(address);
        if (referencesLeft-- <= 0 || object.dataset.space != Dataset::Space::Scalar || !m_catalog.canDecode(object))
            return std::nullopt;
        return plainValue(elementsOf(object), referencesLeft);
    } catch (const Error& error) {
        if (!error.isDamage() && error.kind() != ErrorKind::WorkerFailed)
            throw;
        return std::nullopt; // The object then gets a node of its own, where the failure is reported.
    }
}

} // namespace ckpt::hdf5
