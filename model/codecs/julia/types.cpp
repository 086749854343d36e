#include "model/codecs/julia/types.h"

#include "model/core/name_table.h"

namespace ckpt::julia {
namespace {

constexpr auto numberTypes = nameTable<DType>({
    {"Core.Float32", DType::Float32},
    {"Core.Float64", DType::Float64},
    {"Core.Float16", DType::Float16},
    {"Core.BFloat16", DType::BFloat16},
    {"BFloat16s.BFloat16", DType::BFloat16},
    {"Core.Bool", DType::Bool},
    {"Core.Int8", DType::Int8},
    {"Core.Int16", DType::Int16},
    {"Core.Int32", DType::Int32},
    {"Core.Int64", DType::Int64},
    {"Core.UInt8", DType::UInt8},
    {"Core.UInt16", DType::UInt16},
    {"Core.UInt32", DType::UInt32},
    {"Core.UInt64", DType::UInt64},
});

DType realDTypeOf(const Object* type)
{
    if (!is(type, Kind::Type))
        return DType::Unknown;
    return numberTypes.meaningOf(type->text).value_or(DType::Unknown);
}

std::string_view nameOutsideMain(const Object* type)
{
    const std::string_view name = is(type, Kind::Type) ? std::string_view(type->text) : std::string_view();
    return name.starts_with("Main.") ? name.substr(name.find('.') + 1) : name;
}

Ref arrayType(Graph& graph, Ref element, std::size_t rank)
{
    return graph.type("Core.Array", {element, graph.integer(static_cast<std::int64_t>(rank))});
}

} // namespace

bool is(const Object* object, Kind kind)
{
    return object && object->kind == kind;
}

bool isType(const Object* type, std::string_view name)
{
    return is(type, Kind::Type) && type->text == name;
}

std::string_view packageOf(const Object* type)
{
    const std::string_view name = nameOutsideMain(type);
    const std::size_t dot = name.find('.');
    return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

std::string_view bareNameOf(const Object* type)
{
    const std::string_view name = nameOutsideMain(type);
    return name.substr(name.rfind('.') + 1);
}

std::string displayNameOf(const Object* type)
{
    if (is(type, Kind::Document) && type->text == "jl_anonymous")
        return "anonymous function";
    std::string_view name = bareNameOf(type);
    if (name.starts_with('#')) { // The type of a function f is named #f.
        name.remove_prefix(1);
        if (name.find('#') != std::string_view::npos)
            return "anonymous function";
    }
    const std::string_view package = packageOf(type);
    const bool isExported = package.empty() || package == "Core" || package == "Base";
    return isExported ? std::string(name) : std::string(package) + "." + std::string(name);
}

Ref parameterOf(const Object* type, std::size_t position)
{
    return is(type, Kind::Type) && position < type->items.size() ? type->items[position] : nullptr;
}

bool isNothing(const Object* value)
{
    return is(value, Kind::Struct) && isType(value->type, "Core.Nothing");
}

bool isNamedTuple(const Object* value)
{
    return is(value, Kind::Struct) && isType(value->type, "Core.NamedTuple");
}

bool isDictionary(const Object* value)
{
    return is(value, Kind::Dict) || is(value, Kind::Group);
}

std::optional<std::int64_t> integerIn(const Object* value)
{
    if (!is(value, Kind::Bits))
        return std::nullopt;
    const DType dtype = dtypeOf(value->type);
    const bool isSigned = kindOf(dtype) == DTypeKind::Signed;
    if ((!isSigned && kindOf(dtype) != DTypeKind::Unsigned) || value->text.size() != sizeOf(dtype))
        return std::nullopt;
    const bool isNegative = isSigned && (value->text.back() & 0x80) != 0;
    std::int64_t number = isNegative ? -1 : 0;
    std::memcpy(&number, value->text.data(), value->text.size());
    return isSigned || number >= 0 ? std::optional(number) : std::nullopt;
}

std::optional<Shape> shapeIn(const Refs& lengths)
{
    if (lengths.size() > limits::rank.most)
        return std::nullopt;
    Shape shape;
    for (const Object* length : lengths) {
        const std::int64_t number = integerIn(length).value_or(-1);
        if (number < 0)
            return std::nullopt;
        shape.push_back(number);
    }
    return shape;
}

DType dtypeOf(const Object* type)
{
    if (!isType(type, "Base.Complex"))
        return realDTypeOf(type);
    switch (realDTypeOf(parameterOf(type, 0))) {
    case DType::Float16: return DType::Complex32;
    case DType::Float32: return DType::Complex64;
    case DType::Float64: return DType::Complex128;
    default: return DType::Unknown;
    }
}

bool hasJuliaType(DType dtype)
{
    return kindOf(dtype) == DTypeKind::Complex || !numberTypes.nameOf(dtype).empty();
}

Ref typeFor(Graph& graph, DType dtype)
{
    assert(hasJuliaType(dtype));
    if (kindOf(dtype) == DTypeKind::Complex)
        return graph.type("Base.Complex", {typeFor(graph, infoOf(dtype).component)});
    return graph.type(numberTypes.nameOf(dtype));
}

const Refs* slotTypesOf(const Object* type)
{
    const Object* tuple = isType(type, "Core.NamedTuple") ? parameterOf(type, 1) : type;
    return isType(tuple, "Core.Tuple") ? &tuple->items : nullptr;
}

std::vector<std::string> slotNamesOf(const Object* type)
{
    const Object* symbols = isType(type, "Core.NamedTuple") ? parameterOf(type, 0) : nullptr;
    if (!symbols || symbols->kind != Kind::Tuple || symbols->isPartial)
        return {};
    std::vector<std::string> names;
    Budget text(limits::textBytes); // One long symbol can fill every slot.
    for (const Object* symbol : symbols->items) {
        if (symbol->kind != Kind::Symbol)
            return {};
        text.spend(symbol->text.size());
        names.push_back(symbol->text);
    }
    return names;
}

Ref TypeResolver::typeOf(Ref value)
{
    switch (value->kind) {
    case Kind::String: return m_graph.type("Core.String");
    case Kind::Symbol: return m_graph.type("Core.Symbol");
    case Kind::Type: return m_graph.type("Core.DataType");
    case Kind::Group: return m_graph.type("Base.Dict", {m_graph.type("Core.Symbol"), m_graph.any()});
    case Kind::Buffer:
    case Kind::Array:
        return arrayType(m_graph, value->type ? value->type : m_graph.any(),
                         value->elements ? value->elements->shape.size() : 1);
    case Kind::Tuple:
        if (value->type)
            return value->type;
        return m_tuples.get(value, [&] {
            return m_graph.type("Core.Tuple", mapEach(value->items, [&](Ref item) { return typeOf(item); }));
        });
    default: return value->type ? value->type : m_graph.any();
    }
}

} // namespace ckpt::julia
