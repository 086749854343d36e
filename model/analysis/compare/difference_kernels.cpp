#include "model/analysis/compare/difference_kernels.h"

#include <algorithm>
#include <array>

#define HWY_TARGET_INCLUDE "difference_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ckpt::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename Number>
HWY_FLATTEN PairSums pairSums(std::span<const Number> a, std::span<const Number> b, double absolute, double relative)
{
    const hn::ScalableTag<double> doubles;
    const hn::Rebind<Number, decltype(doubles)> stored;
    const std::size_t lanes = hn::Lanes(doubles);
    const auto absolutes = hn::Set(doubles, absolute);
    const auto relatives = hn::Set(doubles, relative);

    auto squaresA = hn::Zero(doubles);
    auto squaresB = squaresA;
    auto squaredGaps = squaresA;
    auto products = squaresA;
    auto widestGap = squaresA;
    auto largestA = squaresA;
    auto largestB = squaresA;
    const hn::RebindToSigned<decltype(doubles)> counters;
    auto beyondTolerance = hn::Zero(counters);

    const auto add = [&](const Number* fromA, const Number* fromB) HWY_ATTR {
        const auto storedA = hn::LoadU(stored, fromA);
        const auto storedB = hn::LoadU(stored, fromB);
        hn::Vec<decltype(doubles)> x;
        hn::Vec<decltype(doubles)> y;
        if constexpr (std::is_same_v<Number, double>) {
            x = storedA;
            y = storedB;
            largestA = hn::Max(largestA, hn::Abs(x));
            largestB = hn::Max(largestB, hn::Abs(y));
        } else {
            x = hn::PromoteTo(doubles, storedA);
            y = hn::PromoteTo(doubles, storedB);
        }
        const auto gap = hn::Abs(hn::Sub(y, x));
        squaresA = hn::MulAdd(x, x, squaresA);
        squaresB = hn::MulAdd(y, y, squaresB);
        squaredGaps = hn::MulAdd(gap, gap, squaredGaps);
        products = hn::MulAdd(x, y, products);
        widestGap = hn::Max(widestGap, gap);
        const auto isBeyond = hn::Gt(gap, hn::MulAdd(relatives, hn::Abs(x), absolutes));
        beyondTolerance = hn::Sub(beyondTolerance, hn::BitCast(counters, hn::VecFromMask(doubles, isBeyond)));
    };

    const std::size_t whole = a.size() / lanes * lanes;
    for (std::size_t i = 0; i < whole; i += lanes)
        add(&a[i], &b[i]);

    // Zeros add nothing to any figure, so they pad the last numbers to a whole vector.
    std::array<Number, HWY_MAX_BYTES / sizeof(double)> lastA = {};
    std::array<Number, HWY_MAX_BYTES / sizeof(double)> lastB = {};
    std::ranges::copy(a.subspan(whole), lastA.begin());
    std::ranges::copy(b.subspan(whole), lastB.begin());
    add(lastA.data(), lastB.data());
    return {.squaresA = hn::GetLane(hn::SumOfLanes(doubles, squaresA)),
            .squaresB = hn::GetLane(hn::SumOfLanes(doubles, squaresB)),
            .squaredGaps = hn::GetLane(hn::SumOfLanes(doubles, squaredGaps)),
            .products = hn::GetLane(hn::SumOfLanes(doubles, products)),
            .widestGap = hn::GetLane(hn::MaxOfLanes(doubles, widestGap)),
            .largestA = hn::GetLane(hn::MaxOfLanes(doubles, largestA)),
            .largestB = hn::GetLane(hn::MaxOfLanes(doubles, largestB)),
            .beyondTolerance = static_cast<std::uint64_t>(hn::GetLane(hn::SumOfLanes(counters, beyondTolerance)))};
}

/// The usual case: whole vectors of floats, and no tolerance. That leaves registers for two sets of sums, so that an
/// addition need not wait for the one before it.
HWY_FLATTEN PairSums strictPairSums(std::span<const float> a, std::span<const float> b)
{
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<double> doubles;
    const hn::Rebind<float, decltype(doubles)> stored;
    auto evenA = hn::Zero(doubles);
    auto evenB = evenA;
    auto evenGaps = evenA;
    auto evenProducts = evenA;
    auto oddA = evenA;
    auto oddB = evenA;
    auto oddGaps = evenA;
    auto oddProducts = evenA;
    auto widestGap = evenA;
    const auto add = [&](std::size_t at, auto& squaresA, auto& squaresB, auto& squaredGaps, auto& products) HWY_ATTR {
        const auto x = hn::PromoteTo(doubles, hn::LoadU(stored, &a[at]));
        const auto y = hn::PromoteTo(doubles, hn::LoadU(stored, &b[at]));
        const auto gap = hn::Sub(y, x);
        squaresA = hn::MulAdd(x, x, squaresA);
        squaresB = hn::MulAdd(y, y, squaresB);
        squaredGaps = hn::MulAdd(gap, gap, squaredGaps);
        products = hn::MulAdd(x, y, products);
        return hn::Abs(gap);
    };

    std::uint64_t equal = 0;
    const std::size_t lanes = hn::Lanes(doubles);
    for (std::size_t i = 0; i < a.size(); i += 2 * lanes) {
        for (std::size_t lane = 0; lane < 2 * lanes; lane += hn::Lanes(floats))
            equal += hn::CountTrue(floats, hn::Eq(hn::LoadU(floats, &a[i + lane]), hn::LoadU(floats, &b[i + lane])));
        const auto evenGap = add(i, evenA, evenB, evenGaps, evenProducts);
        const auto oddGap = add(i + lanes, oddA, oddB, oddGaps, oddProducts);
        widestGap = hn::Max(widestGap, hn::Max(evenGap, oddGap));
    }
    return {.squaresA = hn::GetLane(hn::SumOfLanes(doubles, hn::Add(evenA, oddA))),
            .squaresB = hn::GetLane(hn::SumOfLanes(doubles, hn::Add(evenB, oddB))),
            .squaredGaps = hn::GetLane(hn::SumOfLanes(doubles, hn::Add(evenGaps, oddGaps))),
            .products = hn::GetLane(hn::SumOfLanes(doubles, hn::Add(evenProducts, oddProducts))),
            .widestGap = hn::GetLane(hn::MaxOfLanes(doubles, widestGap)),
            .beyondTolerance = a.size() - equal};
}

PairSums floatPairSums(std::span<const float> a, std::span<const float> b, double absolute, double relative)
{
    if (absolute == 0 && relative == 0 && a.size() % (2 * hn::Lanes(hn::ScalableTag<double>())) == 0)
        return strictPairSums(a, b);
    return pairSums(a, b, absolute, relative);
}

PairSums doublePairSums(std::span<const double> a, std::span<const double> b, double absolute, double relative)
{
    return pairSums(a, b, absolute, relative);
}

} // namespace ckpt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckpt::kernels {

HWY_EXPORT(floatPairSums);
HWY_EXPORT(doublePairSums);

PairSums pairSumsOf(std::span<const float> a, std::span<const float> b, double absolute, double relative)
{
    return HWY_DYNAMIC_DISPATCH(floatPairSums)(a, b, absolute, relative);
}

PairSums pairSumsOf(std::span<const double> a, std::span<const double> b, double absolute, double relative)
{
    return HWY_DYNAMIC_DISPATCH(doublePairSums)(a, b, absolute, relative);
}

} // namespace ckpt::kernels
#endif
