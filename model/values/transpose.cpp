#include "model/values/transpose.h"

#include <array>
#include <cassert>
#include <cstring>
#include <utility>

namespace ckpt {
namespace {

/// Every processor that we build for has vectors of this size, so this needs no dispatch at run time.
constexpr std::size_t vectorBytes = 16;
constexpr std::size_t cacheLine = 64;
constexpr std::size_t prefetchRows = 32;

/// Turns a square of one vector a side in registers. Each round interleaves its upper rows with its lower ones.
template <typename Lane, std::size_t... I>
void transposeSquare(Rows<const std::byte> from, Rows<std::byte> to, std::index_sequence<I...> /*lanes*/)
{
    constexpr std::size_t side = sizeof...(I);
    using Vector [[gnu::vector_size(vectorBytes)]] = Lane;
    struct Row {
        Vector lanes;
    };
    const auto interleave = []<std::size_t Half>(Vector upper, Vector lower) {
        return Row{__builtin_shufflevector(upper, lower, (Half * side / 2 + I / 2 + I % 2 * side)...)};
    };

    std::array<Row, side> rows;
    (std::memcpy(&rows[I], from.start + I * from.step, vectorBytes), ...);
#pragma GCC unroll 4
    for (std::size_t round = 1; round < side; round *= 2)
        rows = {interleave.template operator()<I % 2>(rows[I / 2].lanes, rows[I / 2 + side / 2].lanes)...};
    (std::memcpy(to.start + I * to.step, &rows[I], vectorBytes), ...);
}

template <std::size_t Size>
void transposeOneByOne(std::uint64_t rows, std::uint64_t columns, Rows<const std::byte> from, Rows<std::byte> to)
{
    for (std::uint64_t column = 0; column < columns; ++column) {
        for (std::uint64_t row = 0; row < rows; ++row)
            std::memcpy(to.start + column * to.step + row * Size, from.start + row * from.step + column * Size, Size);
    }
}

template <typename Lane>
void transposeInSquares(std::uint64_t rows, std::uint64_t columns, Rows<const std::byte> from, Rows<std::byte> to)
{
    constexpr std::size_t size = sizeof(Lane);
    constexpr std::size_t side = vectorBytes / size;
    const auto source = [&](std::uint64_t row, std::uint64_t column) {
        return Rows<const std::byte>{from.start + row * from.step + column * size, from.step};
    };
    const auto target = [&](std::uint64_t row, std::uint64_t column) {
        return Rows<std::byte>{to.start + column * to.step + row * size, to.step};
    };

    const std::uint64_t wholeRows = rows / side * side;
    const std::uint64_t wholeColumns = columns / side * side;
    for (std::uint64_t column = 0; column < wholeColumns; column += side) {
        for (std::uint64_t row = 0; row < wholeRows; row += side) {
            // The processor cannot foresee short writes that lie a whole row apart.
            if (row * size % cacheLine == 0 && column + prefetchRows + side <= columns) {
                for (std::size_t ahead = prefetchRows; ahead < prefetchRows + side; ++ahead)
                    __builtin_prefetch(target(row, column + ahead).start, 1);
            }
            transposeSquare<Lane>(source(row, column), target(row, column), std::make_index_sequence<side>());
        }
    }
    if (wholeRows < rows)
        transposeOneByOne<size>(rows - wholeRows, columns, source(wholeRows, 0), target(wholeRows, 0));
    if (wholeColumns < columns)
        transposeOneByOne<size>(wholeRows, columns - wholeColumns, source(0, wholeColumns), target(0, wholeColumns));
}

} // namespace

void transpose(std::size_t elementSize, std::uint64_t rows, std::uint64_t columns, Rows<const std::byte> from,
               Rows<std::byte> to)
{
    switch (elementSize) {
    case 1: transposeInSquares<std::uint8_t>(rows, columns, from, to); break;
    case 2: transposeInSquares<std::uint16_t>(rows, columns, from, to); break;
    case 4: transposeInSquares<std::uint32_t>(rows, columns, from, to); break;
    case 8: transposeInSquares<std::uint64_t>(rows, columns, from, to); break;
    default: assert(elementSize == 16); transposeOneByOne<16>(rows, columns, from, to);
    }
}

} // namespace ckpt
