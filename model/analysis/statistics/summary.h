#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/core/dtype.h"
#include "model/io/bytes.h"

namespace ckpt {

class TensorReader;
struct DistinctValues;

namespace kernels {
struct Moments;
}

/// Exact statistics of some elements. `min`, `max` and the moments cover the finite ones, and mean nothing without
/// any. Complex numbers count by magnitude.
class Summary {
public:
    /// `count` copies of one number.
    static Summary ofCopies(double number, std::uint64_t count);

    /// Of little-endian elements.
    static Summary of(DType dtype, ByteSpan elements);

    void merge(const Summary& other);

    /// From the summary of a tensor's distinct values to that of the tensor.
    Summary expandedBy(const DistinctValues& distinct) const;

    std::uint64_t count() const { return m_finite + m_nan + inf(); }
    std::uint64_t finite() const { return m_finite; }
    std::uint64_t nan() const { return m_nan; }
    std::uint64_t inf() const { return m_positiveInf + m_negativeInf; }
    std::uint64_t negativeInf() const { return m_negativeInf; }
    std::uint64_t zeros() const { return m_zeros; }

    bool hasFinite() const { return m_finite > 0; }
    double min() const { return m_min; }
    double max() const { return m_max; }
    double mean() const { return static_cast<double>(m_mean); }
    double deviation() const; ///< Of the population.
    double norm() const;      ///< L2.

    static auto fields(auto& s)
    {
        return std::tie(s.m_mean, s.m_squaredDeviations, s.m_min, s.m_max, s.m_finite, s.m_nan, s.m_positiveInf,
                        s.m_negativeInf, s.m_zeros);
    }

private:
    static Summary ofMoments(const kernels::Moments& moments, std::uint64_t count);
    template <typename Number>
    static Summary ofBatch(std::span<const Number> numbers);
    template <typename Number>
    static Summary ofNonFiniteOrExtreme(std::span<const Number> numbers);

    // The wider exponent lets the squares of float64's extremes add up without overflow.
    long double m_mean = 0;
    long double m_squaredDeviations = 0;
    double m_min = 0;
    double m_max = 0;
    std::uint64_t m_finite = 0;
    std::uint64_t m_nan = 0;
    std::uint64_t m_positiveInf = 0;
    std::uint64_t m_negativeInf = 0;
    std::uint64_t m_zeros = 0;
};

Summary summarize(const TensorReader& reader, const Execution& execution = {});

} // namespace ckpt
