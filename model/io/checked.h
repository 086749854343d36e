#pragma once

#include "model/io/error.h"

#include <cstdint>

namespace ckpt {

/// Arithmetic on numbers that a file supplied. No real size overflows 64 bits, so an overflow is damage.
inline std::uint64_t checkedAdd(std::uint64_t a, std::uint64_t b)
{
    std::uint64_t sum = 0;
    if (__builtin_add_overflow(a, b, &sum))
        throw Error(ErrorKind::Malformed, "An offset in the file is too large to be real.");
    return sum;
}

inline std::uint64_t checkedMultiply(std::uint64_t a, std::uint64_t b)
{
    std::uint64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product))
        throw Error(ErrorKind::Malformed, "A size in the file is too large to be real.");
    return product;
}

inline std::uint64_t checkedUnsigned(std::int64_t number)
{
    if (number < 0)
        throw Error(ErrorKind::Malformed, "A size or offset in the file is negative.");
    return static_cast<std::uint64_t>(number);
}

} // namespace ckpt
