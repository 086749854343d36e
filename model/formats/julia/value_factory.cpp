#include "model/formats/julia/value_factory.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

/// JLD2 writes a longer tuple as a vector if all its items have one type.
constexpr std::size_t longestInlineTuple = 10;

} // namespace

bool ValueFactory::holdsNoData(const Object* value)
{
    const bool isImmutable =
        value->kind == Kind::Tuple ? value->form != Form::AsVector : isNamedTuple(value) || value->form == Form::Inline;
    for (std::size_t i = 0; isImmutable && i < value->items.size(); ++i) {
        if (!value->omits(i))
            return false;
    }
    return isImmutable || (value->kind == Kind::Struct && value->isInterned && value->items.empty());
}

Ref ValueFactory::array(const TensorReader& values)
{
    // Julia varies the first axis fastest.
    SharedBytes bytes = values.withAxesReversed().asBytes();
    const std::uint64_t size = bytes->size();
    const Elements* elements = m_graph.keep(Elements{
        .shape = values.shape(), .dtype = values.dtype(), .storage = {.bytes = std::move(bytes), .size = size}});
    return m_graph.add({.kind = Kind::Buffer, .type = typeFor(m_graph, values.dtype()), .elements = elements});
}

Ref ValueFactory::number(DType dtype, ByteSpan bytes)
{
    Ref type = typeFor(m_graph, dtype);
    if (kindOf(dtype) != DTypeKind::Complex)
        return m_graph.bits(type, bytes);
    const DType part = infoOf(dtype).component;
    return m_graph.add({.kind = Kind::Struct,
                        .form = Form::Inline,
                        .type = type,
                        .fields = m_graph.keep(Fields{.names = {"re", "im"}}),
                        .items = {number(part, bytes.first(sizeOf(part))), number(part, bytes.last(sizeOf(part)))}});
}

Object ValueFactory::fill(const std::vector<Slot>& slots, std::vector<std::string> names)
{
    Object tuple = {.kind = Kind::Tuple};
    Fields fields = {.names = std::move(names)};
    Refs types;
    for (const Slot& slot : slots) {
        tuple.items.push_back(slot.value);
        types.push_back(slot.type ? slot.type : typeOf(slot.value));
        fields.omitted.push_back(slot.type ? slot.isOmitted : holdsNoData(slot.value));
    }
    tuple.type = m_graph.type("Core.Tuple", std::move(types));
    tuple.fields = m_graph.keep(std::move(fields));
    return tuple;
}

Ref ValueFactory::tuple(const std::vector<Slot>& slots)
{
    Object tuple = fill(slots, {});
    const Refs& types = tuple.type->items;
    if (types.size() > longestInlineTuple && std::ranges::adjacent_find(types, std::not_equal_to()) == types.end())
        tuple.form = Form::AsVector;
    // Tuples are parameters of types too, so equal ones must be the same. Their type decides what `fields` says.
    tuple.fields = m_tupleFields.try_emplace(tuple.type, tuple.fields).first->second;
    return m_graph.intern(std::move(tuple));
}

Ref ValueFactory::namedTuple(const std::vector<std::string>& names, const std::vector<Slot>& slots)
{
    const std::vector<Slot> symbols =
        mapEach(names, [&](const std::string& name) { return Slot{m_graph.symbol(name)}; });
    Object object = fill(slots, names);
    object.kind = Kind::Struct;
    object.type = m_graph.type("Core.NamedTuple", {tuple(symbols), object.type});
    return m_graph.add(std::move(object));
}

} // namespace ckpt::julia
