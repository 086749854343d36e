#include "model/analysis/inspect/ranges.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

double reachOf(Interval range)
{
    return std::max(std::abs(range.low), std::abs(range.high));
}

/// Too narrow for float64 to cut into bins or colours.
bool isPoint(Interval range)
{
    return range.width() <= std::max(reachOf(range) * 1e-12, 1e-270);
}

} // namespace

Interval histogramRange(Interval values, bool areIntegers)
{
    double margin = areIntegers ? 0.5 : 0;
    if (isPoint(values))
        margin = std::max(reachOf(values) / 2, areIntegers || reachOf(values) < 1e-260 ? 2.5 : 0);
    return {values.low - margin, values.high + margin};
}

Bins binsOver(Interval range, bool areIntegers, std::uint64_t elements)
{
    constexpr double mostBins = 101;
    constexpr double mostIntegers = 256;
    if (areIntegers && reachOf(range) < 0x1p51) {
        const double low = std::floor(range.low + 0.5) - 0.5;
        const double integers = std::max(std::ceil(range.high - low), 1.0);
        const double step = integers <= mostIntegers ? 1 : std::ceil(integers / mostBins);
        const double count = std::ceil(integers / step);
        return {low, low + count * step, static_cast<std::size_t>(count)};
    }
    // An odd count puts the centre of a symmetric range in the middle of a bin.
    const double count = std::clamp(1.5 * std::sqrt(static_cast<double>(elements)), 15.0, mostBins);
    return {range.low, range.high, static_cast<std::size_t>(count) | 1};
}

int digitsFor(Interval range)
{
    return static_cast<int>(std::clamp(std::log10(reachOf(range) / range.width()), 0.0, 12.0)) + 4;
}

Interval colorRange(const Summary& summary, bool withoutOutliers)
{
    Interval range = summary.hasFinite() ? Interval{summary.min(), summary.max()} : Interval{0, 1};
    const bool isSigned = range.low < 0;
    if (withoutOutliers && summary.hasFinite()) {
        range.low = std::max(range.low, summary.mean() - 3 * summary.deviation());
        range.high = std::min(range.high, summary.mean() + 3 * summary.deviation());
    }
    if (isSigned)
        return {-reachOf(range), reachOf(range)};
    return isPoint(range) ? Interval{0, range.high > 0 ? 2 * range.high : 1} : range;
}

} // namespace ckpt
