#include "model/formats/flax/leaves.h"

#include "model/core/limits.h"
#include "model/io/checked.h"

namespace ckpt::flax {

std::uint64_t readLength(Cursor& cursor)
{
    const Value length = readToken(cursor, Token::Kind::Scalar).scalar;
    if (length.dtype != DType::Int64)
        throwUnexpected(cursor);
    return checkedUnsigned(length.integer);
}

ArrayHeader readArrayHeader(Cursor& cursor)
{
    constexpr std::uint32_t longestDTypeName = 64;
    if (readToken(cursor, Token::Kind::List).length != 3)
        throwUnexpected(cursor);
    const std::uint32_t rank = readToken(cursor, Token::Kind::List).length;
    if (rank > limits::rank.most) // NumPy has the same limit.
        throwUnexpected(cursor);

    ArrayHeader header = {.shape = Shape(rank)};
    for (std::uint64_t& length : header.shape)
        length = readLength(cursor);
    const std::uint32_t nameSize = readToken(cursor, Token::Kind::Text).length;
    if (nameSize > longestDTypeName)
        throwUnexpected(cursor);
    header.dtypeName = cursor.readText(nameSize);
    const std::uint32_t size = readToken(cursor, Token::Kind::Binary).length;
    header.values = {cursor.position(), size};
    return header;
}

bool isPlaceholder(std::string_view text)
{
    return text.starts_with("PLACEHOLDER://") || text.starts_with("//GDAPlaceholder:");
}

} // namespace ckpt::flax
