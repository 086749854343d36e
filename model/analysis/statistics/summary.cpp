#include "model/analysis/statistics/summary.h"

#include "model/analysis/statistics/blocks.h"
#include "model/analysis/statistics/kernels.h"
#include "model/analysis/statistics/moment_kernels.h"
#include "model/analysis/statistics/pattern_counts.h"

#include <algorithm>
#include <cmath>

namespace ckpt {

Summary Summary::ofCopies(double number, std::uint64_t count)
{
    Summary summary;
    if (std::isnan(number)) {
        summary.m_nan = count;
    } else if (std::isinf(number)) {
        (number > 0 ? summary.m_positiveInf : summary.m_negativeInf) = count;
    } else {
        summary.m_mean = summary.m_min = summary.m_max = number;
        summary.m_finite = count;
        summary.m_zeros = number == 0 ? count : 0;
    }
    return summary;
}

template <typename Number>
Summary Summary::ofBatch(std::span<const Number> numbers)
{
    // A NaN or an Inf spoils the sums, and so do doubles whose squares overflow or vanish.
    constexpr double narrowestRange = 1e-140;
    const kernels::Moments moments = kernels::momentsOf(numbers);
    const double range = moments.max - moments.min;
    if (!std::isfinite(moments.sumOfSquares) || (range > 0 && range < narrowestRange))
        return ofNonFiniteOrExtreme(numbers);
    return ofMoments(moments, numbers.size());
}

Summary Summary::ofMoments(const kernels::Moments& moments, std::uint64_t count)
{
    const long double offset = static_cast<long double>(moments.sum) / count;
    Summary summary;
    summary.m_mean = moments.origin + offset;
    summary.m_squaredDeviations = std::max(moments.sumOfSquares - offset * moments.sum, 0.0L);
    summary.m_min = moments.min;
    summary.m_max = moments.max;
    summary.m_finite = count;
    summary.m_zeros = moments.zeros;
    return summary;
}

template <typename Number>
Summary Summary::ofNonFiniteOrExtreme(std::span<const Number> numbers)
{
    Summary summary;
    std::vector<Number> finite;
    finite.reserve(numbers.size());
    for (const Number number : numbers) {
        if (std::isfinite(number))
            finite.push_back(number);
        else if (std::isnan(number))
            ++summary.m_nan;
        else
            ++(number > 0 ? summary.m_positiveInf : summary.m_negativeInf);
    }

    if (finite.size() == numbers.size()) {
        for (const Number number : finite)
            summary.merge(ofCopies(number, 1));
    } else if (!finite.empty()) {
        summary.merge(ofBatch<Number>(finite));
    }
    return summary;
}

Summary Summary::of(DType dtype, ByteSpan elements)
{
    Summary summary;
    const std::size_t inRounds = elements.size() - elements.size() % (kernels::narrowRound * sizeOf(dtype));
    if (kernels::isNarrowFloat(dtype) && inRounds > 0 && isAlignedFor<std::int32_t>(elements)) {
        const kernels::Moments moments = kernels::narrowMomentsOf(dtype, elements.first(inRounds));
        if (std::isfinite(moments.sumOfSquares)) {
            summary = ofMoments(moments, inRounds / sizeOf(dtype));
            elements = elements.subspan(inRounds);
        }
    }
    if (sizeOf(dtype) == 1 && PatternCounts::suit(dtype, elements.size())) {
        PatternCounts counts(dtype);
        counts.add(elements);
        counts.forEach([&](double number, std::uint64_t count) { summary.merge(ofCopies(number, count)); });
        return summary;
    }
    const auto add = [&](auto numbers) { summary.merge(ofBatch(numbers)); };
    if (dtype != DType::Int8 && dtype != DType::UInt8) {
        forEachBatch(dtype, elements, add, add);
        return summary;
    }
    for (std::size_t first = 0; first < elements.size(); first += kernels::batchSize) {
        const std::size_t count = std::min(kernels::batchSize, elements.size() - first);
        if (dtype == DType::Int8)
            add(std::span(reinterpret_cast<const std::int8_t*>(&elements[first]), count));
        else
            add(std::span(reinterpret_cast<const std::uint8_t*>(&elements[first]), count));
    }
    return summary;
}

void Summary::merge(const Summary& other)
{
    m_nan += other.m_nan;
    m_positiveInf += other.m_positiveInf;
    m_negativeInf += other.m_negativeInf;
    m_zeros += other.m_zeros;
    if (!other.hasFinite())
        return;

    // The pairwise update of Chan, Golub and LeVeque, which never subtracts two large sums.
    const long double share = static_cast<long double>(other.m_finite) / (m_finite + other.m_finite);
    const long double gap = other.m_mean - m_mean;
    m_squaredDeviations += other.m_squaredDeviations + gap * gap * share * m_finite;
    m_mean += gap * share;
    m_min = hasFinite() ? std::min(m_min, other.m_min) : other.m_min;
    m_max = hasFinite() ? std::max(m_max, other.m_max) : other.m_max;
    m_finite += other.m_finite;
}

Summary Summary::expandedBy(const DistinctValues& distinct) const
{
    Summary result = *this;
    for (std::uint64_t* count :
         {&result.m_finite, &result.m_nan, &result.m_positiveInf, &result.m_negativeInf, &result.m_zeros})
        *count *= distinct.repeats;
    result.m_squaredDeviations *= distinct.repeats;
    result.merge(ofCopies(0, distinct.zeros));
    return result;
}

double Summary::deviation() const
{
    return hasFinite() ? static_cast<double>(std::sqrt(m_squaredDeviations / m_finite)) : 0;
}

double Summary::norm() const
{
    return static_cast<double>(std::sqrt(m_squaredDeviations + m_mean * m_mean * m_finite));
}

Summary summarize(const TensorReader& reader, const Execution& execution)
{
    const DistinctValues distinct = reader.distinctValues();
    const std::vector<ElementRange> chunks = splitIntoChunks(distinct.values);
    std::vector<Summary> parts(chunks.size());
    parallelFor(chunks.size(), execution, [&](std::size_t i) {
        forEachBlock(distinct.values, chunks[i], execution.stop,
                     [&](ByteSpan block) { parts[i].merge(Summary::of(reader.dtype(), block)); });
    });

    Summary summary;
    for (const Summary& part : parts)
        summary.merge(part);
    return summary.expandedBy(distinct);
}

} // namespace ckpt
