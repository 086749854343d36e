#pragma once

#include "model/formats/bson/elements.h"
#include "model/io/cursor.h"
#include "model/io/error.h"

namespace ckpt::bson {

/// An element whose value has not been read.
struct Place {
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
        limits::nodes.enforce(++count); // So many would not fold into one value, and each would be an entry.
        elements.spend(1);
        const Place place = {cursor.readUntil('\0'), type, extentOf(cursor, type, document.end())};
        visit(place);
        cursor.seek(place.value.end());
    }
    if (cursor.position() != document.end())
        throw Error(ErrorKind::Malformed, "A document ends before its length says.");
}

} // namespace ckpt::bson
