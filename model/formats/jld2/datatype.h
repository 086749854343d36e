#pragma once

#include "model/io/bytes.h"

#include <string>

namespace ckpt::jld2 {

/// An HDF5 datatype message: how the bytes of one element are laid out.
struct Datatype {
    enum class Class : std::uint8_t {
        FixedPoint = 0,
        FloatingPoint = 1,
        String = 3,
        BitField = 4,
        Opaque = 5,
        Compound = 6,
        Reference = 7,
        VariableLength = 9,
    };

    static constexpr std::uint32_t referenceSize = 8;
    static constexpr std::uint32_t variableLengthSize = 16; ///< A count, the address of a heap, and an index in it.

    Class typeClass = Class::Opaque;
    std::uint32_t size = 0;
    bool isBigEndian = false;
    bool isSigned = false;
    bool isText = false;             ///< Of a variable-length type.
    std::vector<Datatype> members{}; ///< A variable-length type's one member is its element.
    std::string_view message{};      ///< This type's part of the message.

    // Of a member.
    std::string name{};
    std::uint32_t offset = 0;

    /// `bytes` must outlive the result. A class that JLD2 never writes is `ErrorKind::Unsupported`.
    static Datatype parse(std::string_view bytes);

    bool isNumber() const;

    /// Whether an element is all in its own bytes.
    bool isSelfContained() const;
};

/// How wide a compound of this size writes the offsets of its members.
std::size_t memberOffsetWidth(std::uint64_t compoundSize);

} // namespace ckpt::jld2
