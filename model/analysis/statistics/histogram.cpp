#include "model/analysis/statistics/histogram.h"

#include "model/analysis/statistics/blocks.h"
#include "model/analysis/statistics/kernels.h"
#include "model/analysis/statistics/pattern_counts.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>

namespace ckpt {
namespace {

/// Neighbours often share a bin. With a tally each, one increment need not wait for the last.
constexpr std::size_t ways = 4;

/// Empty where float32 is too coarse to tell these bins apart, or where so few elements would not repay the tallies.
std::optional<kernels::FloatBins> inFloats(const Bins& bins, std::uint64_t elements)
{
    constexpr double largest = std::numeric_limits<float>::max() / 4;
    const auto count = static_cast<double>(bins.count);
    const double scale = count / (bins.high - bins.low);
    if (elements < ways * bins.count || std::max({std::abs(bins.low), std::abs(bins.high), scale, 1 / scale}) > largest)
        return std::nullopt;

    // Three roundings in float32, the rounding of `low`, and that of the edges in float64.
    const auto low = static_cast<float>(bins.low);
    const double reach = std::max(std::abs(bins.low), std::abs(bins.high));
    const double error = count * 0x1p-22 + (std::abs(bins.low - low) + reach * 0x1p-50) * scale;
    if (error > 0.01)
        return std::nullopt;

    // Pairs halve the increments, but square the tallies, which must stay in cache.
    constexpr std::size_t mostBinsInPairs = 128;
    const int fractionBits = 23 - static_cast<int>(std::bit_width(bins.count));
    return kernels::FloatBins{
        .low = low,
        .scale = static_cast<float>(scale),
        .count = static_cast<std::int32_t>(bins.count),
        .fractionBits = fractionBits,
        .margin = static_cast<std::int32_t>(std::ldexp(error, fractionBits)) + 2, // One more rounding.
        .inPairs = bins.count <= mostBinsInPairs && elements > 8 * ways * bins.count * bins.count};
}

/// Counts floats by a guess in float32, and asks the exact rule only about those too near an edge to be sure.
class FloatBinCounter {
public:
    FloatBinCounter(Histogram& histogram, const kernels::FloatBins& bins)
        : m_histogram(histogram), m_bins(bins), m_tallies(ways * (bins.count + 1) * (bins.inPairs ? bins.count + 1 : 1))
    {
    }

    void add(std::span<const float> numbers)
    {
        kernels::BinCodes binned;
        kernels::assignBins(numbers, m_bins, binned);
        std::fill_n(&binned.codes[binned.codeCount], ways, m_tallies.size() / ways - 1);
        const std::span<std::uint32_t> tallies = m_tallies;
        for (std::size_t i = 0; i < binned.codeCount; i += ways) {
#pragma GCC unroll 4
            for (std::size_t way = 0; way < ways; ++way)
                ++tallies[binned.codes[i + way] * ways + way];
        }
        for (const float number : std::span(binned.doubtful).first(binned.doubtfulCount))
            m_histogram.add(number);
        if (m_pending += numbers.size(); m_pending > INT32_MAX)
            flush();
    }

    void flush()
    {
        const std::size_t stride = m_bins.count + 1;
        std::vector<std::uint64_t> counts(stride);
        for (std::size_t first = 0; first * stride * ways < m_tallies.size(); ++first) {
            for (std::size_t second = 0; second < stride; ++second) {
                const std::uint64_t times = std::accumulate(&m_tallies[(first * stride + second) * ways],
                                                            &m_tallies[(first * stride + second) * ways] + ways, 0ULL);
                counts[first] += m_bins.inPairs ? times : 0;
                counts[second] += times;
            }
        }
        std::ranges::transform(m_histogram.counts, counts, m_histogram.counts.begin(), std::plus());
        std::ranges::fill(m_tallies, 0);
        m_pending = 0;
    }

private:
    Histogram& m_histogram;
    kernels::FloatBins m_bins;
    std::vector<std::uint32_t> m_tallies;
    std::uint64_t m_pending = 0;
};

/// Counts elements of any dtype, as floats where that is possible.
class BinCounter {
public:
    BinCounter(Histogram& histogram, DType dtype, std::uint64_t elements)
        : m_histogram(histogram), m_dtype(dtype), m_floatBins(inFloats(histogram.bins, elements))
    {
    }

    void add(ByteSpan elements)
    {
        const auto addEach = [this](auto numbers) {
            for (const double number : numbers)
                m_histogram.add(number);
        };
        const auto addFloats = [&](std::span<const float> numbers) {
            if (!m_floatBins)
                addEach(numbers);
            else
                (m_floats ? *m_floats : m_floats.emplace(m_histogram, *m_floatBins)).add(numbers);
        };
        forEachBatch(m_dtype, elements, addFloats, addEach);
    }

    void finish()
    {
        if (m_floats)
            m_floats->flush();
    }

private:
    Histogram& m_histogram;
    DType m_dtype;
    std::optional<kernels::FloatBins> m_floatBins;
    std::optional<FloatBinCounter> m_floats;
};

} // namespace

double Bins::edge(std::size_t index) const
{
    if (index >= count)
        return high;
    const auto steps = static_cast<double>(index);
    if (std::isfinite(high - low))
        return steps * ((high - low) / static_cast<double>(count)) + low;
    return 2 * (steps * ((high / 2 - low / 2) / static_cast<double>(count)) + low / 2);
}

std::size_t Bins::binOf(double number) const
{
    if (low == high)
        return count / 2;
    const double share =
        std::isfinite(high - low) ? (number - low) / (high - low) : (number / 2 - low / 2) / (high / 2 - low / 2);
    const auto bin = std::min(static_cast<std::size_t>(share * static_cast<double>(count)), count - 1);
    if (number < edge(bin))
        return bin - 1;
    return bin + 1 < count && number >= edge(bin + 1) ? bin + 1 : bin;
}

void Histogram::add(double number, std::uint64_t times)
{
    if (!std::isfinite(number))
        return;
    if (number < bins.low)
        below += times;
    else if (number > bins.high)
        above += times;
    else
        counts[bins.binOf(number)] += times;
}

void Histogram::add(const TensorReader& reader, ElementRange range, const std::stop_token& stop)
{
    if (PatternCounts::suit(reader.dtype(), range.count)) {
        PatternCounts patterns(reader.dtype());
        forEachBlock(reader, range, stop, [&](ByteSpan block) { patterns.add(block); });
        add(patterns);
        return;
    }
    BinCounter counter(*this, reader.dtype(), range.count);
    forEachBlock(reader, range, stop, [&](ByteSpan block) { counter.add(block); });
    counter.finish();
}

void Histogram::add(DType dtype, ByteSpan elements)
{
    BinCounter counter(*this, dtype, elements.size() / sizeOf(dtype));
    counter.add(elements);
    counter.finish();
}

void Histogram::add(const PatternCounts& patterns)
{
    patterns.forEach([this](double number, std::uint64_t count) { add(number, count); });
}

void Histogram::merge(const Histogram& other)
{
    assert(bins == other.bins);
    std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
    below += other.below;
    above += other.above;
}

void Histogram::expandBy(const DistinctValues& distinct)
{
    for (std::uint64_t& count : counts)
        count *= distinct.repeats;
    below *= distinct.repeats;
    above *= distinct.repeats;
    add(0, distinct.zeros);
}

Histogram histogramOf(const TensorReader& reader, const Bins& bins, const Execution& execution)
{
    const DistinctValues distinct = reader.distinctValues();
    const std::vector<ElementRange> chunks = splitIntoChunks(distinct.values);
    Histogram histogram(bins);
    std::mutex mutex;
    parallelFor(chunks.size(), execution, [&](std::size_t i) {
        Histogram part(bins);
        part.add(distinct.values, chunks[i], execution.stop);
        const std::scoped_lock lock(mutex);
        histogram.merge(part);
    });
    histogram.expandBy(distinct);
    return histogram;
}

} // namespace ckpt
