#include "model/formats/flax/token.h"

#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>
#include <utility>

extern "C" {
#include <mpack.h>
}
#undef bool // The header is C89, and defines its own.

namespace ckpt::flax {
namespace {

Value unsignedValue(std::uint64_t number)
{
    return Value::ofInteger(static_cast<std::int64_t>(number),
                            std::in_range<std::int64_t>(number) ? DType::Int64 : DType::UInt64);
}

Token tokenOf(const mpack_token_t& token)
{
    switch (token.type) {
    case MPACK_TOKEN_BOOLEAN: return {.scalar = Value::ofBool(mpack_unpack_boolean(token) != 0)};
    case MPACK_TOKEN_UINT: return {.scalar = unsignedValue(mpack_unpack_uint(token))};
    case MPACK_TOKEN_SINT: return {.scalar = Value::ofInteger(mpack_unpack_sint(token))};
    case MPACK_TOKEN_FLOAT: return {.scalar = Value::ofReal(mpack_unpack_float_fast(token))};
    case MPACK_TOKEN_STR: return {Token::Kind::Text, token.length};
    case MPACK_TOKEN_BIN: return {Token::Kind::Binary, token.length};
    case MPACK_TOKEN_EXT: return {Token::Kind::Extension, token.length, token.data.ext_type};
    case MPACK_TOKEN_ARRAY: return {Token::Kind::List, token.length};
    case MPACK_TOKEN_MAP: return {Token::Kind::Map, token.length};
    default: return {};
    }
}

} // namespace

Token readToken(Cursor& cursor)
{
    const std::string_view window =
        asText(cursor.peek(std::clamp<std::uint64_t>(cursor.remaining(), 1, MPACK_MAX_TOKEN_LEN)));
    const char* next = window.data();
    std::size_t left = window.size();

    // With a fresh state for each token, the library never asks for the bytes that follow a header.
    mpack_tokbuf_t state;
    mpack_tokbuf_init(&state);
    mpack_token_t token = {};
    const int status = mpack_read(&state, &next, &left, &token);
    if (status == MPACK_EOF)
        throw Error(ErrorKind::Truncated, "The data ends inside an entry.");
    if (status != MPACK_OK)
        throwUnexpected(cursor);
    cursor.skip(window.size() - left);
    return tokenOf(token);
}

Token readToken(Cursor& cursor, Token::Kind kind)
{
    Token token = readToken(cursor);
    if (token.kind != kind)
        throwUnexpected(cursor);
    return token;
}

void throwUnexpected(const Cursor& cursor)
{
    throw Error(ErrorKind::Malformed, "The structure is damaged near byte " + groupDigits(cursor.position()) +
                                          ", and nothing after that can be read.");
}

} // namespace ckpt::flax
