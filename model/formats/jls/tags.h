#pragma once

#include "model/codecs/julia/graph.h"

namespace ckpt::jls {

/// Each value starts with one of these. They have kept their numbers since Julia 1.0.
enum class Tag : std::uint8_t {
    TypeOfTag = 0, ///< The type that the next tag stands for, and no instance of it.
    Symbol = 1,
    Int8 = 2,
    UInt8 = 3,
    Int16 = 4,
    UInt16 = 5,
    Int32 = 6,
    UInt64 = 9,
    Float16 = 12,
    Char = 15,
    DataType = 16,
    Union = 17,
    UnionAll = 18,
    TypeName = 19,
    Tuple = 20,
    Array = 21,
    Expr = 22,
    CodeInfo = 27,
    TypeVar = 28,
    Box = 29,
    MethodInstance = 30,
    Module = 31,
    Task = 32,
    String = 33,
    SimpleVector = 34,
    Method = 35,
    SsaValue = 40,
    Undefined = 41,
    Backref = 42,
    LongBackref = 43,
    ShortBackref = 44,
    LongTuple = 45,
    LongSymbol = 46,
    LongExpr = 47,
    LongString = 48,
    ShortInt64 = 49,
    FullDataType = 50,
    WrapperDataType = 51,
    Object = 52,
    MutableObject = 53,
    FullGlobalRef = 54,
    Header = 55,
    IdDict = 56,
    SharedString = 57,
    ReturnNode = 58,
    GotoIfNot = 59,
    EmptyTuple = 68, ///< From here on, a tag is the whole value.
    False = 76,
    True = 77,
    Nothing = 78,
};

/// A type that the graph does not hold in full.
julia::Ref abridgedType(julia::Graph& graph, std::string_view name, julia::Refs parameters = {});

/// These throw for a tag that stands for no such thing.
julia::Ref typeOfTag(julia::Graph& graph, Tag tag);
julia::Ref valueOfTag(julia::Graph& graph, Tag tag);

/// Of the structs that have a tag of their own and are written field by field, which are mostly parts of code.
std::optional<std::uint32_t> fieldCountOfTag(Tag tag);

} // namespace ckpt::jls
