#include "model/analysis/statistics/pattern_counts.h"

#include "model/values/element.h"

#include <algorithm>
#include <cstring>

namespace ckpt {
namespace {

/// Neighbouring bytes are often equal. With a table for each place in a word, one increment need not wait for the last.
template <typename Pattern>
constexpr std::size_t tablesFor = sizeof(Pattern) == 1 ? 8 : 1;

template <typename Pattern>
constexpr std::size_t patternsOf = std::size_t{1} << 8 * sizeof(Pattern);

template <typename Pattern>
void tally(ByteSpan elements, std::uint32_t* tallies)
{
    constexpr std::size_t atOnce = 8;
    const auto patternAt = [&](std::size_t index) {
        Pattern pattern = 0;
        std::memcpy(&pattern, elements.data() + index * sizeof pattern, sizeof pattern);
        return pattern;
    };
    const std::size_t count = elements.size() / sizeof(Pattern);
    std::size_t i = 0;
    for (; i + atOnce <= count; i += atOnce) {
#pragma GCC unroll 8
        for (std::size_t place = 0; place < atOnce; ++place)
            ++tallies[place % tablesFor<Pattern> * patternsOf<Pattern> + patternAt(i + place)];
    }
    for (; i < count; ++i)
        ++tallies[patternAt(i)];
}

std::size_t talliesFor(DType dtype)
{
    return sizeOf(dtype) == 1 ? tablesFor<std::uint8_t> * patternsOf<std::uint8_t> : patternsOf<std::uint16_t>;
}

} // namespace

bool PatternCounts::suit(DType dtype, std::uint64_t elements)
{
    // Weights in float16 take too many patterns for the first-level cache.
    const bool isNarrow = dtype == DType::BFloat16 || (kindOf(dtype) == DTypeKind::Float && sizeOf(dtype) == 1);
    return isNarrow && elements >= 8 * talliesFor(dtype) && elements <= UINT32_MAX;
}

PatternCounts::PatternCounts(DType dtype) : m_dtype(dtype), m_tallies(talliesFor(dtype)) {}

void PatternCounts::add(ByteSpan elements)
{
    (sizeOf(m_dtype) == 1 ? tally<std::uint8_t> : tally<std::uint16_t>)(elements, m_tallies.data());
}

void PatternCounts::merge(const PatternCounts& other)
{
    std::ranges::transform(m_tallies, other.m_tallies, m_tallies.begin(), std::plus());
}

void PatternCounts::forEach(const std::function<void(double, std::uint64_t)>& visit) const
{
    const std::span<const double> numbers = patternValues(m_dtype);
    for (std::size_t pattern = 0; pattern < numbers.size(); ++pattern) {
        std::uint64_t count = 0;
        for (std::size_t at = pattern; at < m_tallies.size(); at += numbers.size())
            count += m_tallies[at];
        if (count > 0)
            visit(numbers[pattern], count);
    }
}

} // namespace ckpt
