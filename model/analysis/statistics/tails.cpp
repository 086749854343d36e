#include "model/analysis/statistics/tails.h"

#include "model/analysis/statistics/blocks.h"
#include "model/analysis/statistics/moment_kernels.h"

#include <cmath>

namespace ckpt {

void Tails::add(DType dtype, ByteSpan elements)
{
    const auto addBatch = [this](auto numbers) {
        const auto [cubes, fourths] = kernels::higherPowersOf(numbers);
        m_cubes += cubes;
        m_fourths += fourths;
    };
    forEachBatch(dtype, elements, addBatch, addBatch);
}

void Tails::merge(const Tails& other)
{
    m_cubes += other.m_cubes;
    m_fourths += other.m_fourths;
}

std::optional<double> Tails::kurtosis(const Summary& summary) const
{
    const long double mean = summary.mean();
    const long double variance = std::pow(static_cast<long double>(summary.deviation()), 2);
    if (!std::isfinite(m_fourths) || m_fourths == 0 || variance <= mean * mean * 1e-6)
        return std::nullopt;
    const long double fourth =
        (m_fourths - 4 * mean * m_cubes) / summary.count() + 6 * mean * mean * variance + 3 * std::pow(mean, 4);
    return static_cast<double>(fourth / (variance * variance));
}

} // namespace ckpt
