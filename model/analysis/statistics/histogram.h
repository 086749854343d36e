#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/core/dtype.h"
#include "model/io/bytes.h"

#include <cstdint>
#include <vector>

namespace ckpt {

class TensorReader;
class PatternCounts;
struct DistinctValues;
struct ElementRange;

/// Equal bins over a finite range. As in NumPy, each includes its lower edge, and the last also its upper one.
struct Bins {
    double low = 0;
    double high = 0; ///< If it equals `low`, the middle bin takes that one value.
    std::size_t count = 1;

    /// Edge 0 is `low`, and edge `count` is `high`.
    double edge(std::size_t index) const;

    /// For a number from `low` to `high`.
    std::size_t binOf(double number) const;

    bool operator==(const Bins&) const = default;
};

/// Exact counts of finite numbers. NaN and Inf are in none of them.
struct Histogram {
    explicit Histogram(const Bins& range = {}) : bins(range), counts(range.count) {}

    void add(double number, std::uint64_t times = 1);

    /// Complex elements count by magnitude. Throws once cancelled.
    void add(const TensorReader& reader, ElementRange range, const std::stop_token& stop);

    void add(DType dtype, ByteSpan elements);
    void add(const PatternCounts& patterns);

    void merge(const Histogram& other);

    /// From the histogram of a tensor's distinct values to that of the tensor.
    void expandBy(const DistinctValues& distinct);

    static auto fields(auto& h) { return std::tie(h.bins, h.counts, h.below, h.above); }

    Bins bins;
    std::vector<std::uint64_t> counts;
    std::uint64_t below = 0;
    std::uint64_t above = 0;
};

Histogram histogramOf(const TensorReader& reader, const Bins& bins, const Execution& execution = {});

} // namespace ckpt
