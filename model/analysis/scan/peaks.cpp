#include "model/analysis/scan/peaks.h"

#include "model/analysis/statistics/blocks.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ckpt {

void Peaks::insert(double number)
{
    if (std::abs(number) <= std::abs(m_values.back()) || !std::isfinite(number))
        return;
    auto* const place = std::ranges::find_if(m_values, [&](double each) { return std::abs(each) < std::abs(number); });
    std::shift_right(place, m_values.end(), 1);
    *place = number;
}

void Peaks::add(DType dtype, ByteSpan block, const Summary& summary, std::uint64_t stretch)
{
    const double peak = std::max(-summary.min(), summary.max());
    if (peak < floor) {
        insert(peak);
    } else if (peak > std::abs(m_values.back())) {
        double largest = 0;
        std::uint64_t count = 0;
        const auto insertAll = [&](auto numbers) {
            for (const double number : numbers) {
                largest = std::isfinite(number) && std::abs(number) > std::abs(largest) ? number : largest;
                if (++count == stretch) {
                    insert(std::exchange(largest, 0));
                    count = 0;
                }
            }
        };
        forEachBatch(dtype, block, insertAll, insertAll);
        insert(largest);
    }
}

void Peaks::merge(const Peaks& other)
{
    for (const double number : other.m_values)
        insert(number);
}

std::vector<double> Peaks::values() const
{
    return std::abs(m_values.front()) < floor ? std::vector<double>() : std::vector(m_values.begin(), m_values.end());
}

} // namespace ckpt
