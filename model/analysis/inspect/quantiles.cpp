#include "model/analysis/inspect/quantiles.h"

#include "model/analysis/statistics/blocks.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

namespace ckpt {
namespace {

constexpr int digitBits = 16;
constexpr std::size_t digitValues = 1U << digitBits;
constexpr unsigned mostCountingThreads = 8;

/// A selection by radix. Keys sort as their numbers do, and each pass fixes one more digit of every wanted key.
template <typename Number, typename Key>
class RadixSelector {
public:
    RadixSelector(const TensorReader& reader, Execution execution)
        : m_distinct(reader.distinctValues()),
          m_chunks(splitIntoChunks(m_distinct.values)),
          m_execution(std::move(execution))
    {
    }

    std::vector<double> select(std::span<const double> shares)
    {
        std::vector<std::uint64_t> counts = countDigits({0}, keyBits - digitBits);
        const std::uint64_t finite = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
        if (finite == 0)
            return {};

        std::vector<Key> keys(shares.size());
        std::vector<std::uint64_t> ranks;
        for (const double share : shares)
            ranks.push_back(std::min(static_cast<std::uint64_t>(share * static_cast<double>(finite - 1)), finite - 1));
        for (int shift = keyBits - digitBits; shift >= 0; shift -= digitBits) {
            const bool isFirst = shift == keyBits - digitBits;
            if (!isFirst)
                counts = countDigits(keys, shift);
            for (std::size_t i = 0; i < keys.size(); ++i) {
                const auto table = std::span(counts).subspan(isFirst ? 0 : i * digitValues, digitValues);
                Key digit = 0;
                for (; digit + 1 < digitValues && ranks[i] >= table[digit]; ++digit)
                    ranks[i] -= table[digit];
                keys[i] |= digit << shift;
            }
        }

        std::vector<double> numbers;
        numbers.reserve(keys.size());
        for (const Key key : keys)
            numbers.push_back(std::bit_cast<Number>(key & signBit ? key ^ signBit : ~key));
        return numbers;
    }

private:
    static constexpr int keyBits = sizeof(Key) * 8;
    static constexpr Key signBit = Key{1} << (keyBits - 1);

    static Key keyOf(Number number)
    {
        const auto bits = std::bit_cast<Key>(number);
        return bits ^ ((Key{0} - (bits >> (keyBits - 1))) | signBit);
    }

    static void tally(Key key, std::span<const Key> prefixes, int shift, std::uint64_t times,
                      std::span<std::uint64_t> counts)
    {
        const Key above = key >> shift >> digitBits << digitBits << shift;
        for (std::size_t i = 0; i < prefixes.size(); ++i) {
            if (above == prefixes[i])
                counts[i * digitValues + (key >> shift) % digitValues] += times;
        }
    }

    /// For each prefix, how many of the keys that start with it have each digit at `shift`.
    std::vector<std::uint64_t> countDigits(const std::vector<Key>& prefixes, int shift) const
    {
        std::vector<std::uint64_t> total(prefixes.size() * digitValues);
        tally(keyOf(0), prefixes, shift, m_distinct.zeros, total);

        std::mutex mutex;
        const std::size_t threads = std::min<std::size_t>(m_execution.threadCount(), mostCountingThreads);
        const std::size_t shares = std::min(threads, m_chunks.size());
        parallelFor(shares, m_execution, [&](std::size_t share) {
            std::vector<std::uint64_t> counts(total.size());
            const auto count = [&](auto numbers) {
                for (const auto number : numbers) {
                    if (std::isfinite(number))
                        tally(keyOf(static_cast<Number>(number)), prefixes, shift, m_distinct.repeats, counts);
                }
            };
            for (std::size_t chunk = share; chunk < m_chunks.size(); chunk += shares) {
                forEachBlock(m_distinct.values, m_chunks[chunk], m_execution.stop,
                             [&](ByteSpan block) { forEachBatch(m_distinct.values.dtype(), block, count, count); });
            }
            const std::scoped_lock lock(mutex);
            std::ranges::transform(total, counts, total.begin(), std::plus());
        });
        return total;
    }

    DistinctValues m_distinct;
    std::vector<ElementRange> m_chunks;
    Execution m_execution;
};

} // namespace

std::vector<double> quantilesOf(const TensorReader& reader, std::span<const double> shares, const Execution& execution)
{
    if (reader.dtype() == DType::Float32 || sizeOf(reader.dtype()) <= 2)
        return RadixSelector<float, std::uint32_t>(reader, execution).select(shares);
    return RadixSelector<double, std::uint64_t>(reader, execution).select(shares);
}

} // namespace ckpt
