#include "model/analysis/statistics/kernels.h"

#include "model/values/element.h"

#include <algorithm>

#define HWY_TARGET_INCLUDE "kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ckpt::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename Number>
hn::Vec<hn::ScalableTag<double>> loadAsDoubles(const Number* numbers)
{
    const hn::ScalableTag<double> doubles;
    if constexpr (std::is_same_v<Number, double>)
        return hn::LoadU(doubles, numbers);
    else
        return hn::PromoteTo(doubles, hn::LoadU(hn::Rebind<float, decltype(doubles)>(), numbers));
}

template <typename Number>
Moments moments(std::span<const Number> numbers)
{
    const hn::ScalableTag<Number> tag;
    const hn::ScalableTag<double> doubles;
    const std::size_t lanes = hn::Lanes(doubles);
    const double pivot = numbers.front();
    const auto pivots = hn::Set(doubles, pivot);

    // Two sets of sums, so that an addition need not wait for the one before it.
    auto lowest = hn::Set(tag, numbers.front());
    auto highest = lowest;
    auto evenSum = hn::Zero(doubles);
    auto oddSum = evenSum;
    auto evenSquares = evenSum;
    auto oddSquares = evenSum;
    std::uint64_t zeros = 0;
    std::size_t i = 0;
    for (; i + 2 * lanes <= numbers.size(); i += 2 * lanes) {
        for (std::size_t lane = 0; lane < 2 * lanes; lane += hn::Lanes(tag)) {
            const auto values = hn::LoadU(tag, &numbers[i + lane]);
            lowest = hn::Min(lowest, values);
            highest = hn::Max(highest, values);
            zeros += hn::CountTrue(tag, hn::Eq(values, hn::Zero(tag)));
        }
        const auto first = hn::Sub(loadAsDoubles(&numbers[i]), pivots);
        const auto second = hn::Sub(loadAsDoubles(&numbers[i + lanes]), pivots);
        evenSum = hn::Add(evenSum, first);
        oddSum = hn::Add(oddSum, second);
        evenSquares = hn::MulAdd(first, first, evenSquares);
        oddSquares = hn::MulAdd(second, second, oddSquares);
    }

    Moments result = {.min = hn::GetLane(hn::MinOfLanes(tag, lowest)),
                      .max = hn::GetLane(hn::MaxOfLanes(tag, highest)),
                      .sum = hn::GetLane(hn::SumOfLanes(doubles, hn::Add(evenSum, oddSum))),
                      .sumOfSquares = hn::GetLane(hn::SumOfLanes(doubles, hn::Add(evenSquares, oddSquares))),
                      .zeros = zeros};
    for (const double number : numbers.subspan(i)) {
        result.min = std::min(result.min, number);
        result.max = std::max(result.max, number);
        result.sum += number - pivot;
        result.sumOfSquares += (number - pivot) * (number - pivot);
        result.zeros += number == 0 ? 1 : 0;
    }
    return result;
}

Moments floatMoments(std::span<const float> numbers)
{
    return moments(numbers);
}

Moments doubleMoments(std::span<const double> numbers)
{
    return moments(numbers);
}

/// By its fields: on targets below AVX2, Highway's own conversion makes finite numbers of Inf and NaN.
hn::Vec<hn::ScalableTag<float>> widenFloat16(hn::Vec<hn::ScalableTag<std::int32_t>> patterns)
{
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<std::int32_t> integers;
    const auto magnitude = hn::And(patterns, hn::Set(integers, 0x7FFF));
    const auto sign = hn::ShiftLeft<16>(hn::Xor(patterns, magnitude));
    const auto isSpecial = hn::Gt(magnitude, hn::Set(integers, 0x7BFF));
    const auto isSubnormal = hn::Lt(magnitude, hn::Set(integers, 0x0400));

    const auto rebias =
        hn::IfThenElse(isSpecial, hn::Set(integers, (255 - 31) << 23), hn::Set(integers, (127 - 15) << 23));
    const auto normal = hn::Add(hn::ShiftLeft<13>(magnitude), rebias);
    const auto subnormal = hn::BitCast(integers, hn::Mul(hn::ConvertTo(floats, magnitude), hn::Set(floats, 0x1p-24F)));
    return hn::BitCast(floats, hn::Or(sign, hn::IfThenElse(isSubnormal, subnormal, normal)));
}

void widen(DType dtype, std::span<const std::uint16_t> patterns, float* out)
{
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<std::int32_t> integers;
    const hn::Rebind<std::uint16_t, decltype(integers)> halves;
    std::size_t i = 0;
    for (; i + hn::Lanes(floats) <= patterns.size(); i += hn::Lanes(floats)) {
        const auto wide = hn::PromoteTo(integers, hn::LoadU(halves, &patterns[i]));
        hn::StoreU(dtype == DType::Float16 ? widenFloat16(wide) : hn::BitCast(floats, hn::ShiftLeft<16>(wide)), floats,
                   out + i);
    }
    for (; i < patterns.size(); ++i)
        out[i] = static_cast<float>(patternValues(dtype)[patterns[i]]);
}

void guess(std::span<const float> numbers, const FloatBins& bins, std::int32_t* out, std::vector<float>& doubtful)
{
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<std::int32_t> integers;
    const std::size_t lanes = hn::Lanes(floats);
    const auto low = hn::Set(floats, bins.low);
    const auto scale = hn::Set(floats, bins.scale);
    const auto half = hn::Set(floats, 0.5F);
    const auto safeDistance = hn::Set(floats, 0.5F - bins.margin);
    const auto beyond = hn::Set(floats, static_cast<float>(bins.count));
    const auto collectDoubtful = [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) {
            if (out[i] == bins.count)
                doubtful.push_back(numbers[i]);
        }
    };

    std::size_t i = 0;
    for (; i + lanes <= numbers.size(); i += lanes) {
        const auto place = hn::Mul(hn::Sub(hn::LoadU(floats, &numbers[i]), low), scale);
        const auto bin = hn::Floor(place);
        const auto inside = hn::And(hn::Gt(place, hn::Zero(floats)), hn::Lt(place, beyond));
        const auto sure = hn::And(inside, hn::Lt(hn::Abs(hn::Sub(hn::Sub(place, bin), half)), safeDistance));
        hn::StoreU(hn::ConvertTo(integers, hn::IfThenElse(sure, bin, beyond)), integers, out + i);
        if (!hn::AllTrue(floats, sure))
            collectDoubtful(i, i + lanes);
    }
    std::fill(out + i, out + numbers.size(), bins.count);
    collectDoubtful(i, numbers.size());
}

} // namespace ckpt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckpt::kernels {

HWY_EXPORT(floatMoments);
HWY_EXPORT(doubleMoments);
HWY_EXPORT(widen);
HWY_EXPORT(guess);

Moments momentsOf(std::span<const float> numbers)
{
    return HWY_DYNAMIC_DISPATCH(floatMoments)(numbers);
}

Moments momentsOf(std::span<const double> numbers)
{
    return HWY_DYNAMIC_DISPATCH(doubleMoments)(numbers);
}

void widenHalves(DType dtype, std::span<const std::uint16_t> patterns, float* out)
{
    HWY_DYNAMIC_DISPATCH(widen)(dtype, patterns, out);
}

void guessBins(std::span<const float> numbers, const FloatBins& bins, std::int32_t* out, std::vector<float>& doubtful)
{
    HWY_DYNAMIC_DISPATCH(guess)(numbers, bins, out, doubtful);
}

} // namespace ckpt::kernels
#endif
