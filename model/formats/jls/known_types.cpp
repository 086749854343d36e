#include "model/formats/jls/known_types.h"

#include "model/codecs/julia/field_names.h"
#include "model/codecs/julia/types.h"
#include "model/core/name_table.h"
#include "model/core/words.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::jls {
namespace {

using namespace julia;

/// Structs that have no fields, or names for them that nobody needs, or that Serialization writes in its own way.
constexpr auto unnamedFieldCounts = nameTable<std::uint32_t>({
    {"Core.Nothing", 0},
    {"Core.Argument", 1},
    {"Core.DebugInfo", 4},
    {"Core.EnterNode", 2},
    {"Core.GenericMemoryRef", 2},
    {"Core.MethodTable", 2},
    {"Core.PhiNode", 2},
    {"Core.PiNode", 2},
    {"Core.TypeofVararg", 2},
    {"Base.Colon", 0},
    {"Base.IteratorsMD.CartesianIndex", 1},
    {"Base.Irrational", 0},
    {"Base.Missing", 0},
    {"Base.Pairs", 2},
    {"Base.Regex", 3},
    {"Base.Slice", 1},
    {"Base.StepRangeLen", 4},
    {"Base.SubString", 3},
    {"Base.Threads.Atomic", 1},
    {"Base.TwicePrecision", 2},
    {"Base.Val", 0},
    {"ComponentArrays.Axis", 0},
    {"Flux.GlobalMaxPool", 0},
    {"Flux.GlobalMeanPool", 0},
    {"Flux.Zeros", 0},
    {"Random.TaskLocalRNG", 0},
    {"Random._GLOBAL_RNG", 0},
    {"Static.False", 0},
    {"Static.StaticInt", 0},
    {"Static.StaticSymbol", 0},
    {"Static.True", 0},
    {"StaticArrays.SArray", 1},
    {"StaticArraysCore.SArray", 1},
});

/// The type of a function f is named #f, and that of a closure has more of those signs.
bool isNamedFunctionType(const Object* type)
{
    return bareNameOf(type).rfind('#') == 0;
}

bool hasNoData(const Object* type)
{
    return isNamedFunctionType(type) || unnamedFieldCounts.meaningOf(type->text) == 0U;
}

struct Placing {
    std::uint64_t size = 0;
    std::uint64_t alignment = 1;
};

std::optional<Placing> placingOf(Graph& graph, const Object* type, std::size_t& depth);

/// Julia aligns fields as C does.
std::optional<Placing> placingOfFields(Graph& graph, const Refs& types, std::size_t& depth)
{
    const auto aligned = [](std::uint64_t offset, std::uint64_t to) { return checkedAdd(offset, to - 1) / to * to; };
    Placing whole;
    for (const Object* type : types) {
        const std::optional<Placing> field = placingOf(graph, type, depth);
        if (!field)
            return std::nullopt;
        whole = {checkedAdd(aligned(whole.size, field->alignment), field->size),
                 std::max(whole.alignment, field->alignment)};
    }
    return Placing{aligned(whole.size, whole.alignment), whole.alignment};
}

/// Empty unless the parameters spell out the types of the fields.
std::optional<Refs> fieldTypesOf(Graph& graph, const Object* type)
{
    if (const Refs* slots = slotTypesOf(type))
        return *slots;
    if (isAmong(type->text, {"Base.Complex", "Base.Rational", "Base.UnitRange"}) && type->items.size() == 1)
        return Refs(2, type->items.front());
    if (isAmong(type->text, {"Core.Pair", "Base.Pair"}) && type->items.size() == 2)
        return type->items;
    if (isAmong(type->text, {"Dates.Date", "Dates.DateTime"}))
        return Refs{graph.type("Core.Int64")};
    return std::nullopt;
}

std::optional<Placing> placingOf(Graph& graph, const Object* type, std::size_t& depth)
{
    const NestingGuard guard(depth);
    graph.charge(1);
    if (!is(type, Kind::Type))
        return std::nullopt;
    if (const std::optional<std::uint64_t> size = primitiveSizeOf(type))
        return Placing{*size, *size};
    if (hasNoData(type))
        return Placing();
    if (const std::int64_t length = integerIn(parameterOf(type, 3)).value_or(-1);
        length >= 0 && bareNameOf(type) == "SArray") {
        std::optional<Placing> vector = placingOf(graph, parameterOf(type, 1), depth);
        if (vector)
            vector->size = checkedMultiply(vector->size, checkedUnsigned(length));
        return vector;
    }
    const std::optional<Refs> fields = fieldTypesOf(graph, type);
    return fields ? placingOfFields(graph, *fields, depth) : std::nullopt;
}

bool holdsReference(Graph& graph, const Object* type, std::size_t& depth)
{
    const NestingGuard guard(depth);
    graph.charge(1);
    const bool isUnionAll = type->form == Form::Abridged && !isFunctionType(type);
    if (type->kind != Kind::Type || isUnionAll || bareNameOf(type).starts_with("Abstract"))
        return true;
    if (isAmong(type->text, {"Base.Dict", "Base.IdDict", "Base.Set"}))
        return true;
    if (const std::optional<Refs> fields = fieldTypesOf(graph, type))
        return std::ranges::any_of(*fields, [&](const Object* field) { return holdsReference(graph, field, depth); });
    const bool isPartOfCode = isAmong(bareNameOf(type), {"SSAValue", "SlotNumber", "GotoNode", "Argument"});
    return packageOf(type) == "Core" && !primitiveSizeOf(type) && !hasNoData(type) && !isPartOfCode;
}

} // namespace

std::vector<std::uint32_t> fieldCountsOf(const Object* type)
{
    if (const Object* names = isType(type, "Core.NamedTuple") ? parameterOf(type, 0) : nullptr)
        return {static_cast<std::uint32_t>(names->items.size())};
    if (type->fields) // A closure whose definition is in the file.
        return {static_cast<std::uint32_t>(type->fields->names.size())};
    if (isNamedFunctionType(type))
        return {0};
    if (const std::optional<std::uint32_t> count = unnamedFieldCounts.meaningOf(type->text))
        return {*count};
    if (isType(type, "Base.IdDict")) // Early versions write its hash table.
        return {3};
    if (isType(type, "Base.GenericCondition")) // From Julia 1.8 its queue is left out.
        return {1, 2};
    if (isType(type, "Base.IdSet")) // From Julia 1.11 it holds no IdDict.
        return {1, 4};
    return mapEach(knownFieldsOf(type), [](const auto& names) { return static_cast<std::uint32_t>(names.size()); });
}

std::optional<std::uint64_t> primitiveSizeOf(const Object* type)
{
    if (const DType dtype = dtypeOf(type); dtype != DType::Unknown && kindOf(dtype) != DTypeKind::Complex)
        return sizeOf(dtype);
    if (isAmong(bareNameOf(type), {"Ptr", "CuPtr", "CuArrayPtr", "LLVMPtr", "ZePtr"}) || isType(type, "ObjectiveC.id"))
        return 8;
    constexpr auto sizes =
        nameTable<std::uint64_t>({{"Core.Char", 4}, {"Core.Int128", 16}, {"Core.UInt128", 16}, {"Core.AddrSpace", 1}});
    return sizes.meaningOf(type->text);
}

std::optional<std::uint64_t> bitsSizeOf(Graph& graph, const Object* type)
{
    std::size_t depth = 0;
    const std::optional<Placing> placing = placingOf(graph, type, depth);
    return placing ? std::optional(placing->size) : std::nullopt;
}

bool isBoxed(Graph& graph, const Object* type)
{
    std::size_t depth = 0;
    return holdsReference(graph, type, depth);
}

bool isFunctionType(const Object* type)
{
    return bareNameOf(type).starts_with('#');
}

} // namespace ckpt::jls
