#include "model/formats/jls/tags.h"

#include "model/core/words.h"
#include "model/io/error.h"

#include <array>

namespace ckpt::jls {
namespace {

using namespace julia;

struct TaggedType {
    std::string_view name;
    std::uint32_t fieldCount = 0; ///< 0 for one that is written in a way of its own.
};

constexpr auto taggedTypes = std::to_array<TaggedType>({
    {"Symbol"},
    {"Int8"},
    {"UInt8"},
    {"Int16"},
    {"UInt16"},
    {"Int32"},
    {"UInt32"},
    {"Int64"},
    {"UInt64"},
    {"Int128"},
    {"UInt128"},
    {"Float16"},
    {"Float32"},
    {"Float64"},
    {"Char"},
    {"DataType"},
    {"Union", 2},
    {"UnionAll"},
    {"TypeName"},
    {"Tuple"},
    {"Array"},
    {"Expr"},
    {"LineNumberNode", 2},
    {"LabelNode"},
    {"GotoNode", 1},
    {"QuoteNode", 1},
    {"CodeInfo"},
    {"TypeVar", 3},
    {"Box", 1},
    {"MethodInstance"},
    {"Module"},
    {"Task", 5},
    {"String"},
    {"SimpleVector"},
    {"Method"},
    {"GlobalRef", 2},
    {"SlotNumber", 1},
    {"Const", 1},
    {"NewvarNode", 1},
    {"SSAValue", 1},
});

constexpr auto taggedSymbols = std::to_array<std::string_view>({
    "Any",
    "Array",
    "TypeVar",
    "Box",
    "Tuple",
    "Ptr",
    "return",
    "call",
    "::",
    "Function",
    "=",
    "==",
    "===",
    "gotoifnot",
    "A",
    "B",
    "C",
    "M",
    "N",
    "T",
    "S",
    "X",
    "Y",
    "a",
    "b",
    "c",
    "d",
    "e",
    "f",
    "g",
    "h",
    "i",
    "j",
    "k",
    "l",
    "m",
    "n",
    "o",
    "p",
    "q",
    "r",
    "s",
    "t",
    "u",
    "v",
    "w",
    "x",
    "y",
    "z",
    "add_int",
    "sub_int",
    "mul_int",
    "add_float",
    "sub_float",
    "new",
    "mul_float",
    "bitcast",
    "start",
    "done",
    "next",
    "indexed_iterate",
    "getfield",
    "meta",
    "eq_int",
    "slt_int",
    "sle_int",
    "ne_int",
    "push_loc",
    "pop_loc",
    "pop",
    "arrayset",
    "arrayref",
    "apply_type",
    "inbounds",
    "getindex",
    "setindex!",
    "Core",
    "!",
    "+",
    "Base",
    "static_parameter",
    "convert",
    "colon",
    "#self#",
    "#temp#",
    "tuple",
    "",
});

/// Those between the empty tuple and `false`.
constexpr auto taggedConstants = std::to_array<std::string_view>(
    {"Core.Bool", "Core.Any", "Core.Union", "Core.TypeofBottom", "Core.Type", "Core.SimpleVector", "Core.Tuple"});

constexpr std::size_t firstSymbolTag = 79;
constexpr std::size_t firstInt32Tag = 190;
constexpr std::size_t firstInt64Tag = 223;

const TaggedType* taggedTypeOf(Tag tag)
{
    return tag >= Tag::Symbol && tag <= Tag::SsaValue ? &taggedTypes[indexOf(tag) - 1] : nullptr;
}

[[noreturn]] void throwUnknownTag(Tag tag)
{
    throw Error(ErrorKind::Malformed, "No Julia value starts with the byte " + std::to_string(indexOf(tag)) + ".");
}

} // namespace

Ref abridgedType(Graph& graph, std::string_view name, Refs parameters)
{
    return graph.intern(
        {.kind = Kind::Type, .form = Form::Abridged, .text = std::string(name), .items = std::move(parameters)});
}

Ref typeOfTag(Graph& graph, Tag tag)
{
    if (tag == Tag::ReturnNode || tag == Tag::GotoIfNot)
        return graph.type(tag == Tag::ReturnNode ? "Core.ReturnNode" : "Core.GotoIfNot");
    if (tag == Tag::Tuple) // Any tuple, and not the empty one.
        return abridgedType(graph, "Core.Tuple", {graph.type("Core.Vararg")});
    if (const TaggedType* type = taggedTypeOf(tag))
        return graph.type("Core." + std::string(type->name));
    throwUnknownTag(tag);
}

Ref valueOfTag(Graph& graph, Tag tag)
{
    const std::size_t number = indexOf(tag);
    if (number >= firstInt64Tag)
        return graph.integer(static_cast<std::int64_t>(number - firstInt64Tag));
    if (number >= firstInt32Tag) {
        const auto value = static_cast<std::int32_t>(number - firstInt32Tag);
        return graph.bits(graph.type("Core.Int32"), std::as_bytes(std::span(&value, 1)));
    }
    if (tag < Tag::EmptyTuple || number >= firstSymbolTag + taggedSymbols.size())
        throwUnknownTag(tag);
    if (number >= firstSymbolTag)
        return graph.symbol(std::string(taggedSymbols[number - firstSymbolTag]));
    if (tag == Tag::Nothing)
        return graph.nothing();
    if (tag >= Tag::False)
        return graph.bits(graph.type("Core.Bool"), std::array{static_cast<std::byte>(tag == Tag::True)});
    if (tag == Tag::EmptyTuple)
        return graph.intern({.kind = Kind::Tuple});
    const std::string_view name = taggedConstants[number - indexOf(Tag::EmptyTuple) - 1];
    return isAmong(name, {"Core.Bool", "Core.Any", "Core.Tuple"}) ? graph.type(name) : abridgedType(graph, name);
}

std::optional<std::uint32_t> fieldCountOfTag(Tag tag)
{
    if (tag == Tag::ReturnNode || tag == Tag::GotoIfNot)
        return tag == Tag::ReturnNode ? 1 : 2;
    const TaggedType* type = taggedTypeOf(tag);
    return type && type->fieldCount > 0 ? std::optional(type->fieldCount) : std::nullopt;
}

} // namespace ckpt::jls
