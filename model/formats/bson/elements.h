#pragma once

#include "model/codecs/julia/graph.h"
#include "model/io/cursor.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::bson {

/// The element types of the BSON specification that BSON.jl writes.
enum class ElementType : std::uint8_t {
    End = 0x00,
    Double = 0x01,
    String = 0x02,
    Document = 0x03,
    Array = 0x04,
    Binary = 0x05,
    Boolean = 0x08,
    Null = 0x0A,
    Int32 = 0x10,
    Int64 = 0x12,
};

/// The root's list of the objects that occur more than once.
constexpr std::string_view backrefsKey = "_backrefs";

/// An element whose meaning depends on the document around it. Its own documents are objects already.
struct Element {
    std::string key{};
    ElementType type = ElementType::Null;
    julia::Ref object = nullptr;     ///< For all but strings, binaries and the arrays of a document.
    std::string text{};              ///< Of a string.
    ByteRange bytes{};               ///< Of a binary. In a cut file it may reach past the end.
    std::vector<Element> items{};    ///< Of an array, or of a document that is being read.
    const Finding* damage = nullptr; ///< What took the last of the items or bytes.

    const Element* find(std::string_view name) const
    {
        const auto item = std::ranges::find(items, name, &Element::key);
        return item == items.end() ? nullptr : &*item;
    }
};

/// An element whose value has not been read.
struct RawElement {
    std::string key;
    ElementType type;
    ByteRange value;
};

/// The bytes of the value at the cursor, which must end before `end` but may reach past a cut.
inline ByteRange extentOf(Cursor& cursor, ElementType type, std::uint64_t end)
{
    constexpr std::uint64_t smallestDocument = 5; // The length and the terminator.
    const auto declared = [&](std::uint64_t least, std::uint64_t uncounted) {
        const auto length = load<std::uint32_t>(cursor.peek(sizeof(std::uint32_t)));
        if (length < least)
            throw Error(ErrorKind::Malformed, "An element has an impossible length.");
        return length + uncounted;
    };
    ByteRange range = {cursor.position(), 0};
    switch (type) {
    case ElementType::Null: break;
    case ElementType::Boolean: range.size = 1; break;
    case ElementType::Int32: range.size = 4; break;
    case ElementType::Int64:
    case ElementType::Double: range.size = 8; break;
    case ElementType::String: range.size = declared(1, 4); break;
    case ElementType::Binary: range.size = declared(0, 5); break;
    case ElementType::Document:
    case ElementType::Array: range.size = declared(smallestDocument, 0); break;
    default: throw Error(ErrorKind::Malformed, "An element has a type that BSON.jl does not write.");
    }
    if (range.end() >= end)
        throw Error(ErrorKind::Malformed, "An element reaches past the end of its document.");
    return range;
}

/// Calls `visit` for each element of a document, with the cursor at its value. `elements` pays for each.
template <typename Visit>
void forEachElement(Cursor& cursor, ByteRange document, Budget& elements, const std::stop_token& stop, Visit visit)
{
    cursor.seek(document.offset + sizeof(std::uint32_t));
    std::uint64_t count = 0;
    for (auto type = cursor.read<ElementType>(); type != ElementType::End; type = cursor.read<ElementType>()) {
        throwIfCancelled(stop);
        limits::nodes.enforce(++count); // A long list is shown as a group, with an entry for each element.
        elements.spend(1);
        const RawElement raw = {cursor.readUntil('\0'), type, extentOf(cursor, type, document.end())};
        visit(raw);
        cursor.seek(raw.value.end());
    }
    if (cursor.position() != document.end())
        throw Error(ErrorKind::Malformed, "A document ends before its length says.");
}

} // namespace ckpt::bson
