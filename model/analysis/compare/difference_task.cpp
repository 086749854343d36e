#include "model/analysis/compare/difference_task.h"

#include "model/analysis/compare/difference_kernels.h"
#include "model/analysis/statistics/kernels.h"
#include "model/values/element.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ckpt {
namespace {

template <typename Number>
using Batch = std::array<Number, kernels::batchSize>;

bool isComplex(DType dtype)
{
    return kindOf(dtype) == DTypeKind::Complex;
}

bool isWideInteger(DType dtype)
{
    return dtype == DType::Int64 || dtype == DType::UInt64;
}

bool widensToFloat(DType dtype)
{
    return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16;
}

template <typename Number>
bool isSameOrBothNaN(Number a, Number b)
{
    return a == b || (std::isnan(a) && std::isnan(b));
}

/// Any element, without rounding.
struct ExactNumber {
    long double real = 0;
    long double imaginary = 0;

    static ExactNumber at(DType dtype, ByteSpan elements, std::size_t i)
    {
        const ByteSpan bytes = elements.subspan(i * sizeOf(dtype), sizeOf(dtype));
        if (dtype == DType::Int64)
            return {static_cast<long double>(load<std::int64_t>(bytes))};
        if (dtype == DType::UInt64)
            return {static_cast<long double>(load<std::uint64_t>(bytes))};
        std::array<double, 2> parts = {};
        decodeElements(infoOf(dtype).component, bytes, std::span(parts).first(isComplex(dtype) ? 2 : 1));
        return {parts[0], parts[1]};
    }

    bool isFinite() const { return std::isfinite(real) && std::isfinite(imaginary); }
    bool isSame(ExactNumber other) const
    {
        return isSameOrBothNaN(real, other.real) && isSameOrBothNaN(imaginary, other.imaginary);
    }
    ExactNumber minus(ExactNumber other) const { return {real - other.real, imaginary - other.imaginary}; }
    long double dot(ExactNumber other) const { return real * other.real + imaginary * other.imaginary; }
    long double magnitude() const { return imaginary == 0 ? std::abs(real) : std::sqrt(dot(*this)); }
};

/// Adds up the blocks of one part. Its positions are places in the walk.
class Accumulator {
public:
    Accumulator(DType typeA, DType typeB, const Tolerance& tolerance)
        : m_typeA(typeA), m_typeB(typeB), m_tolerance(tolerance)
    {
    }

    const Difference& sum() const { return m_sum; }

    void add(const PairWalk::Block& block)
    {
        const std::size_t total = block.a.size() / sizeOf(m_typeA);
        for (std::size_t first = 0; first < total; first += kernels::batchSize) {
            const std::size_t count = std::min(kernels::batchSize, total - first);
            const ByteSpan a = block.a.subspan(first * sizeOf(m_typeA), count * sizeOf(m_typeA));
            const ByteSpan b = block.b.subspan(first * sizeOf(m_typeB), count * sizeOf(m_typeB));
            if (!addVectorized(a, b, count, block.place + first))
                addExactly(a, b, count, block.place + first);
        }
        m_sum.elements += total;
    }

private:
    static std::span<const float> asFloats(DType dtype, ByteSpan elements, std::span<float> scratch)
    {
        if (dtype == DType::Float32)
            return {reinterpret_cast<const float*>(elements.data()), scratch.size()};
        kernels::widenHalves(dtype, {reinterpret_cast<const std::uint16_t*>(elements.data()), scratch.size()},
                             scratch.data());
        return scratch;
    }

    static std::span<const double> asDoubles(DType dtype, ByteSpan elements, std::span<double> scratch)
    {
        if (dtype == DType::Float64)
            return {reinterpret_cast<const double*>(elements.data()), scratch.size()};
        decodeElements(dtype, elements, scratch);
        return scratch;
    }

    /// False, with nothing added, where float64 would round an element or lose a square.
    bool addVectorized(ByteSpan a, ByteSpan b, std::size_t count, std::uint64_t place)
    {
        if (isComplex(m_typeA) || isComplex(m_typeB))
            return false;
        if (widensToFloat(m_typeA) && widensToFloat(m_typeB)) {
            alignas(64) Batch<float> scratchA;
            alignas(64) Batch<float> scratchB;
            return addNumbers(asFloats(m_typeA, a, std::span(scratchA).first(count)),
                              asFloats(m_typeB, b, std::span(scratchB).first(count)), place);
        }
        alignas(64) Batch<double> scratchA;
        alignas(64) Batch<double> scratchB;
        return addNumbers(asDoubles(m_typeA, a, std::span(scratchA).first(count)),
                          asDoubles(m_typeB, b, std::span(scratchB).first(count)), place);
    }

    template <typename Number>
    bool addNumbers(std::span<const Number> a, std::span<const Number> b, std::uint64_t place)
    {
        const kernels::PairSums sums = kernels::pairSumsOf(a, b, m_tolerance.absolute, m_tolerance.relative);
        if (!std::isfinite(sums.squaresA + sums.squaresB + sums.squaredGaps))
            return addAroundNonFinite(a, b, place);
        const auto vanishes = [](double magnitude) { return magnitude > 0 && magnitude < 1e-140; };
        if (vanishes(sums.largestA) || vanishes(sums.largestB) || vanishes(sums.widestGap) ||
            (isWideInteger(m_typeA) && sums.largestA >= 0x1p53) || (isWideInteger(m_typeB) && sums.largestB >= 0x1p53))
            return false;

        m_sum.changed += sums.beyondTolerance;
        m_sum.squaresA += sums.squaresA;
        m_sum.squaresB += sums.squaresB;
        m_sum.squaredGaps += sums.squaredGaps;
        m_sum.products += sums.products;
        if (sums.widestGap > m_sum.maxAbs) {
            std::size_t i = 0;
            while (std::abs(static_cast<double>(b[i]) - a[i]) != sums.widestGap)
                ++i;
            m_sum.maxAbs = sums.widestGap;
            m_sum.maxAbsAt = place + i;
        }
        return true;
    }

    /// Counts NaN and Inf apart, and puts zeros in their place for the sums.
    template <typename Number>
    bool addAroundNonFinite(std::span<const Number> a, std::span<const Number> b, std::uint64_t place)
    {
        std::vector<Number> finiteA(a.begin(), a.end());
        std::vector<Number> finiteB(b.begin(), b.end());
        Difference nonFinite;
        bool foundAny = false;
        for (std::size_t i = 0; i < a.size(); ++i) {
            if (std::isfinite(a[i]) && std::isfinite(b[i]))
                continue;
            foundAny = true;
            finiteA[i] = finiteB[i] = 0;
            if (!isSameOrBothNaN(a[i], b[i]))
                countNonFinite(nonFinite, std::isfinite(a[i]), place + i);
        }
        if (!foundAny || !addNumbers<Number>(finiteA, finiteB, place))
            return false;
        m_sum.merge(nonFinite);
        return true;
    }

    static void countNonFinite(Difference& sum, bool isNew, std::uint64_t place)
    {
        if (sum.nonFiniteChanged++ == 0)
            sum.nonFiniteAt = place;
        sum.newNonFinite += isNew ? 1 : 0;
        ++sum.changed;
    }

    void addExactly(ByteSpan a, ByteSpan b, std::size_t count, std::uint64_t place)
    {
        for (std::size_t i = 0; i < count; ++i) {
            const ExactNumber x = ExactNumber::at(m_typeA, a, i);
            const ExactNumber y = ExactNumber::at(m_typeB, b, i);
            if (!x.isFinite() || !y.isFinite()) {
                if (!x.isSame(y))
                    countNonFinite(m_sum, x.isFinite(), place + i);
                continue;
            }
            const ExactNumber gap = y.minus(x);
            const long double width = gap.magnitude();
            m_sum.changed += width > m_tolerance.absolute + m_tolerance.relative * x.magnitude() ? 1 : 0;
            m_sum.squaresA += x.dot(x);
            m_sum.squaresB += y.dot(y);
            m_sum.squaredGaps += gap.dot(gap);
            m_sum.products += x.dot(y);
            if (static_cast<double>(width) > m_sum.maxAbs) {
                m_sum.maxAbs = static_cast<double>(width);
                m_sum.maxAbsAt = place + i;
            }
        }
    }

    DType m_typeA;
    DType m_typeB;
    Tolerance m_tolerance;
    Difference m_sum;
};

} // namespace

DifferenceTask::DifferenceTask(const TensorReader& a, const TensorReader& b, const Tolerance& tolerance)
    : m_walk(a, b),
      m_typeA(a.dtype()),
      m_typeB(b.dtype()),
      m_tolerance(isInteger(m_typeA) && isInteger(m_typeB) ? Tolerance() : tolerance),
      m_parts(m_walk.partCount())
{
}

std::uint64_t DifferenceTask::run(std::size_t part, const std::stop_token& stop)
{
    Accumulator accumulator(m_typeA, m_typeB, m_tolerance);
    m_walk.walk(part, stop, [&](const PairWalk::Block& block) { accumulator.add(block); });
    m_parts[part] = accumulator.sum();
    return m_parts[part].elements;
}

Difference DifferenceTask::result() const
{
    Difference sum;
    for (const Difference& part : m_parts)
        sum.merge(part);
    sum.maxAbsAt = sum.maxAbs > 0 ? m_walk.positionOf(sum.maxAbsAt) : 0;
    sum.nonFiniteAt = sum.nonFiniteChanged > 0 ? m_walk.positionOf(sum.nonFiniteAt) : 0;
    return sum;
}

Difference compareTensors(const TensorReader& a, const TensorReader& b, const Tolerance& tolerance,
                          const Execution& execution)
{
    DifferenceTask task(a, b, tolerance);
    parallelFor(task.walk().partCount(), task.walk().limitThreads(execution),
                [&](std::size_t part) { task.run(part, execution.stop); });
    return task.result();
}

void subtractElements(DType typeA, ByteSpan a, DType typeB, ByteSpan b, std::span<double> out)
{
    const bool byMagnitude = isComplex(typeA) || isComplex(typeB);
    if (byMagnitude || isWideInteger(typeA) || isWideInteger(typeB)) {
        for (std::size_t i = 0; i < out.size(); ++i) {
            const ExactNumber x = ExactNumber::at(typeA, a, i);
            const ExactNumber y = ExactNumber::at(typeB, b, i);
            const ExactNumber gap = x.isSame(y) ? ExactNumber() : y.minus(x);
            out[i] = static_cast<double>(byMagnitude ? gap.magnitude() : gap.real);
        }
        return;
    }
    std::vector<double> before(out.size());
    decodeElements(typeA, a, before);
    decodeElements(typeB, b, out);
    for (std::size_t i = 0; i < out.size(); ++i)
        out[i] = isSameOrBothNaN(before[i], out[i]) ? 0 : out[i] - before[i];
}

} // namespace ckpt
