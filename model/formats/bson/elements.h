#pragma once

#include "model/codecs/julia/graph.h"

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
        for (const Element& item : items) {
            if (item.key == name)
                return &item;
        }
        return nullptr;
    }
};

} // namespace ckpt::bson
