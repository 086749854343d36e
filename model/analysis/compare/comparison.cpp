#include "model/analysis/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ckpt {
namespace {

template <typename Pair>
ChangeCounts countChanges(const std::vector<Pair>& pairs)
{
    ChangeCounts counts;
    for (const Pair& pair : pairs)
        ++counts[pair.change];
    return counts;
}

} // namespace

std::string_view nameOf(Change change)
{
    constexpr std::array names = {"changed", "identical", "reshaped", "added", "removed", "incomparable"};
    return names.at(static_cast<std::size_t>(change));
}

std::uint64_t ChangeCounts::total() const
{
    return std::accumulate(m_counts.begin(), m_counts.end(), std::uint64_t{0});
}

double QuantizationCost::signalToNoise() const
{
    return -20 * std::log10(error);
}

bool QuantizationCost::isExcessive() const
{
    // Three times the usual error of two bits would let through a tensor of zeros, whose error is 1.
    return usualError > 0 && error > std::min(3 * usualError, usualError + 0.4);
}

bool ComparedFile::canRead(NodeId name) const
{
    return scan->statusOf(*checkpoint, checkpoint->tensorAt(name)) == TensorStatus::Ok;
}

Shape Comparison::shapeInB(const NamePair& pair) const
{
    return pair.update ? pair.update->shapeIn(*b.checkpoint) : pair.ofB.undo(b.tensorAt(*pair.b).shape());
}

ChangeCounts Comparison::tensorCounts() const
{
    return countChanges(tensors);
}

ChangeCounts Comparison::valueCounts() const
{
    return countChanges(values);
}

bool Comparison::isIdentical() const
{
    return a.damage.empty() && b.damage.empty() && tensorCounts().different() == 0 && valueCounts().different() == 0;
}

ChangeScale::ChangeScale(const Comparison& comparison)
{
    constexpr double widest = 12;
    double least = widest;
    double most = -widest;
    for (const TensorPair& pair : comparison.tensors) {
        const double exponent = pair.change == Change::Changed ? std::log10(pair.difference->relativeL2()) : NAN;
        if (std::isfinite(exponent)) {
            least = std::min(least, std::max(exponent, -widest));
            most = std::max(most, std::min(exponent, widest));
        }
    }
    if (least <= most) {
        m_low = std::pow(10.0, std::floor(least - 0.3));
        m_high = std::pow(10.0, std::ceil(most));
    }
}

double ChangeScale::shareOf(const Difference& difference) const
{
    constexpr double leastVisible = 0.03;
    if (difference.changed == 0)
        return 0;
    if (difference.nonFiniteChanged > 0)
        return 1;
    return std::clamp(std::log(difference.relativeL2() / m_low) / std::log(m_high / m_low), leastVisible, 1.0);
}

ChangeRank changeRank(Change change)
{
    constexpr std::array rising = {Change::Identical, Change::Removed,      Change::Added,
                                   Change::Reshaped,  Change::Incomparable, Change::Changed};
    return {static_cast<int>(std::ranges::find(rising, change) - rising.begin())};
}

ChangeRank changeRank(const TensorPair& pair)
{
    const int kind = changeRank(pair.change).kind;
    if (pair.change != Change::Changed || !pair.difference)
        return {kind};
    if (pair.difference->nonFiniteChanged > 0)
        return {kind + 1, pair.isWeight, static_cast<double>(pair.difference->nonFiniteChanged)};
    return {kind, pair.isWeight, pair.difference->relativeL2()};
}

std::vector<const TensorPair*> Comparison::ranked() const
{
    std::vector<const TensorPair*> order;
    order.reserve(tensors.size());
    for (const TensorPair& pair : tensors)
        order.push_back(&pair);
    std::ranges::stable_sort(order, std::greater(), [](const TensorPair* pair) { return changeRank(*pair); });
    return order;
}

} // namespace ckpt
