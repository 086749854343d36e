#include "model/analysis/statistics/histogram.h"

#include "model/analysis/statistics/blocks.h"
#include "model/analysis/statistics/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>

namespace ckpt {
namespace {

/// Empty where float32 is too coarse to tell these bins apart.
std::optional<kernels::FloatBins> inFloats(const Bins& bins)
{
    constexpr double largest = std::numeric_limits<float>::max() / 4;
    const auto count = static_cast<double>(bins.count);
    const double scale = count / (bins.high - bins.low);
    if (std::max({std::abs(bins.low), std::abs(bins.high), scale, 1 / scale}) > largest)
        return std::nullopt;

    // Three roundings in float32, the rounding of `low`, and that of the edges in float64.
    const auto low = static_cast<float>(bins.low);
    const double reach = std::max(std::abs(bins.low), std::abs(bins.high));
    const double margin = count * 0x1p-22 + (std::abs(bins.low - low) + reach * 0x1p-50) * scale;
    if (margin > 0.01)
        return std::nullopt;
    return kernels::FloatBins{low, static_cast<float>(scale), static_cast<float>(margin),
                              static_cast<std::int32_t>(bins.count)};
}

/// Counts floats by a guess in float32, and asks the exact rule only about those too near an edge to be sure.
class QuickCounter {
public:
    QuickCounter(Histogram& histogram, const kernels::FloatBins& bins)
        : m_histogram(histogram), m_bins(bins), m_tallies(ways * (histogram.bins.count + 1))
    {
    }

    void add(std::span<const float> numbers)
    {
        alignas(64) std::array<std::int32_t, kernels::batchSize + ways> guesses;
        m_doubtful.clear();
        kernels::guessBins(numbers, m_bins, guesses.data(), m_doubtful);
        std::fill_n(&guesses[numbers.size()], ways, m_bins.count);
        for (std::size_t i = 0; i < numbers.size(); i += ways) {
#pragma GCC unroll 8
            for (std::size_t way = 0; way < ways; ++way)
                ++m_tallies[guesses[i + way] * ways + way];
        }
        for (const float number : m_doubtful)
            m_histogram.add(number);
    }

    void finish()
    {
        for (std::size_t i = 0; i < m_histogram.counts.size() * ways; ++i)
            m_histogram.counts[i / ways] += m_tallies[i];
    }

private:
    /// Neighbours often share a bin. With a tally each, one increment need not wait for the last.
    static constexpr std::size_t ways = 8;

    Histogram& m_histogram;
    kernels::FloatBins m_bins;
    std::vector<std::uint64_t> m_tallies;
    std::vector<float> m_doubtful;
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

void Histogram::add(DType dtype, ByteSpan elements)
{
    const auto addEach = [this](auto numbers) {
        for (const double number : numbers)
            add(number);
    };
    const std::optional<kernels::FloatBins> floatBins = inFloats(bins);
    if (!floatBins || elements.size() < 16 * bins.count) {
        forEachBatch(dtype, elements, addEach, addEach);
        return;
    }
    QuickCounter counter(*this, *floatBins);
    forEachBatch(dtype, elements, [&](std::span<const float> numbers) { counter.add(numbers); }, addEach);
    counter.finish();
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

Histogram histogramOf(const TensorReader& reader, const Bins& bins, const Effort& effort)
{
    const DistinctValues distinct = reader.distinctValues();
    const std::vector<ElementRange> chunks = splitIntoChunks(distinct.values);
    Histogram histogram(bins);
    std::mutex mutex;
    parallelFor(chunks.size(), effort, [&](std::size_t i) {
        Histogram part(bins);
        forEachBlock(distinct.values, chunks[i], effort.stop, [&](ByteSpan block) { part.add(reader.dtype(), block); });
        const std::scoped_lock lock(mutex);
        histogram.merge(part);
    });
    histogram.expandBy(distinct);
    return histogram;
}

} // namespace ckpt
