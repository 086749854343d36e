#pragma once

#include "model/core/value.h"
#include "model/io/cursor.h"

namespace ckpt::flax {

/// Flax's extension types. Only Orbax writes tuples.
enum class Extension : std::uint8_t { Array = 1, Complex = 2, NumPyScalar = 3, Tuple = 4 };

/// The header of one MessagePack object.
struct Token {
    enum class Kind : std::uint8_t { Scalar, Text, Binary, Extension, List, Map };

    Kind kind = Kind::Scalar;
    std::uint32_t length = 0; ///< Of what follows: the items of a list, the pairs of a map, and otherwise bytes.
    int extension = 0;
    Value scalar{};

    bool isExtension(Extension type) const { return kind == Kind::Extension && extension == static_cast<int>(type); }
};

/// Reads nothing beyond the header.
Token readToken(Cursor& cursor);

/// Throws for a token of another kind.
Token readToken(Cursor& cursor, Token::Kind kind);

[[noreturn]] void throwUnexpected(const Cursor& cursor);

} // namespace ckpt::flax
