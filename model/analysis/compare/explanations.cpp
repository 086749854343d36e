#include "model/analysis/compare/explanations.h"

#include "model/analysis/compare/difference_task.h"
#include "model/encodings/floats.h"

#include <algorithm>

namespace ckpt {
namespace {

/// Whether `rounded` has the values of `exact` in `dtype`, whatever type it keeps them in.
bool isRounded(const TensorReader& exact, const TensorReader& rounded, DType dtype, const Execution& execution)
{
    // Training moves nearly every element, so a few of them spare it a second read.
    const TensorReader cast = encodings::castTo(dtype, exact);
    std::vector<double> expected(std::min<std::uint64_t>(exact.elementCount(), 256));
    std::vector<double> found(expected.size());
    cast.readNumbers(0, expected);
    rounded.readNumbers(0, found);
    return expected == found && compareTensors(cast, rounded, {}, execution).changed == 0;
}

} // namespace

std::optional<Rounding> roundingBetween(const TensorReader& a, const TensorReader& b, const Difference& difference,
                                        const Execution& execution)
{
    constexpr double mostError = 0.01;
    if (kindOf(a.dtype()) != DTypeKind::Float || kindOf(b.dtype()) != DTypeKind::Float ||
        difference.relativeL2() > mostError)
        return std::nullopt;
    // The type that a side is stored in comes first, since a few values can round alike in two.
    for (const DType dtype : {b.dtype(), a.dtype(), DType::BFloat16, DType::Float16}) {
        if (dtype != DType::BFloat16 && dtype != DType::Float16 && dtype != DType::Float32)
            continue;
        const bool isStoredSo = dtype == a.dtype() || dtype == b.dtype();
        if (!isStoredSo && difference.elements < 16)
            continue;
        if (a.dtype() != dtype && isRounded(a, b, dtype, execution))
            return Rounding{dtype, true};
        if (b.dtype() != dtype && isRounded(b, a, dtype, execution))
            return Rounding{dtype, false};
    }
    return std::nullopt;
}

std::optional<Difference> commonDifference(const TensorReader& a, const TensorReader& b, const Tolerance& tolerance,
                                           const Execution& execution)
{
    const auto [inA, inB] = std::ranges::mismatch(a.shape(), b.shape());
    if (a.shape().size() != b.shape().size() || inA == a.shape().end() ||
        !std::equal(inA + 1, a.shape().end(), inB + 1) || a.elementCount() == 0 || b.elementCount() == 0)
        return std::nullopt;
    const std::size_t axis = inA - a.shape().begin();
    const std::uint64_t length = std::min(*inA, *inB);
    return compareTensors(a.sliced(axis, 0, length), b.sliced(axis, 0, length), tolerance, execution);
}

} // namespace ckpt
