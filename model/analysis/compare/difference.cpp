#include "model/analysis/compare/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ckpt {

double Difference::l2() const
{
    return static_cast<double>(std::sqrt(squaredGaps));
}

double Difference::relativeL2() const
{
    if (squaredGaps == 0)
        return 0;
    return squaresA == 0 ? std::numeric_limits<double>::infinity()
                         : static_cast<double>(std::sqrt(squaredGaps / squaresA));
}

std::optional<double> Difference::cosine() const
{
    if (squaresA == 0 || squaresB == 0)
        return std::nullopt;
    if (squaredGaps == 0)
        return 1;
    return std::clamp(static_cast<double>(products / std::sqrt(squaresA * squaresB)), -1.0, 1.0);
}

std::optional<std::uint64_t> Difference::worstPosition() const
{
    if (nonFiniteChanged > 0)
        return nonFiniteAt;
    return maxAbs > 0 ? std::optional(maxAbsAt) : std::nullopt;
}

void Difference::merge(const Difference& other)
{
    if (other.maxAbs > maxAbs) {
        maxAbs = other.maxAbs;
        maxAbsAt = other.maxAbsAt;
    }
    if (nonFiniteChanged == 0)
        nonFiniteAt = other.nonFiniteAt;
    elements += other.elements;
    changed += other.changed;
    nonFiniteChanged += other.nonFiniteChanged;
    newNonFinite += other.newNonFinite;
    squaresA += other.squaresA;
    squaresB += other.squaresB;
    squaredGaps += other.squaredGaps;
    products += other.products;
}

} // namespace ckpt
