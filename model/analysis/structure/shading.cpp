#include "model/analysis/structure/shading.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ckpt {

Shading::Shading(std::span<const double> values)
{
    std::vector<double> sorted;
    std::ranges::copy_if(values, std::back_inserter(sorted),
                         [](double value) { return std::isfinite(value) && value > 0; });
    if (sorted.empty())
        return;
    std::ranges::sort(sorted);
    constexpr double mostBeyond = 10;
    const std::size_t few = (sorted.size() + 24) / 25;
    m_low = std::max(sorted.front(), sorted[std::min(few, sorted.size() - 1)] / mostBeyond);
    m_high = std::min(sorted.back(), sorted[sorted.size() - 1 - std::min(few, sorted.size() - 1)] * mostBeyond);
    if (m_low > m_high)
        std::swap(m_low, m_high);
    m_isLogarithmic = m_high > 4 * m_low;
}

double Shading::shadeOf(double value) const
{
    if (std::isnan(value) || value <= 0)
        return 0;
    if (m_high == m_low)
        return value > m_high ? 1 : 0.5;
    const double share =
        m_isLogarithmic ? std::log(value / m_low) / std::log(m_high / m_low) : (value - m_low) / (m_high - m_low);
    return std::clamp(share, 0.0, 1.0);
}

} // namespace ckpt
