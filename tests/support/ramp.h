#pragma once

#include "tests/support/checkpoints.h"

#include <numeric>

namespace ckpt::test {

/// The values that the fixtures' scripts give to an array.
inline Numbers ramp(std::size_t count, double first = 0)
{
    Numbers numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

} // namespace ckpt::test
