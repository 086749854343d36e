#pragma once

#include "model/analysis/statistics/histogram.h"
#include "model/analysis/statistics/summary.h"

/// What part of the number line a picture of some values should show.
namespace ckpt {

struct Interval {
    double low = 0;
    double high = 0;

    double width() const { return high - low; }
    bool operator==(const Interval&) const = default;
};

/// Encloses `values`, and is wide enough to draw: a constant gets room on both sides, and each integer a whole unit.
Interval histogramRange(Interval values, bool areIntegers);

/// Bins that cover `range`, as many as `elements` can fill. Those of integers each hold equally many of them.
Bins binsOver(Interval range, bool areIntegers, std::uint64_t elements);

/// Enough significant digits to tell apart numbers that lie a hundredth of the range from each other.
int digitsFor(Interval range);

/// Symmetric about zero where a value is negative. `withoutOutliers` stops three deviations from the mean.
Interval colorRange(const Summary& summary, bool withoutOutliers);

} // namespace ckpt
