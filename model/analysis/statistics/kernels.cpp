#include "model/analysis/statistics/kernels.h"

#include "model/values/element.h"

#include <algorithm>
#include <cmath>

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

/// The numbers from the `first` on, which fill no vector.
template <typename Number>
void addTail(std::span<const Number> numbers, std::size_t first, Moments& result)
{
    const double pivot = numbers.front();
    for (const double number : numbers.subspan(first)) {
        result.min = std::min(result.min, number);
        result.max = std::max(result.max, number);
        result.sum += number - pivot;
        result.sumOfSquares += (number - pivot) * (number - pivot);
        result.zeros += number == 0 ? 1 : 0;
    }
}

template <typename Number>
HWY_FLATTEN Moments moments(std::span<const Number> numbers)
{
    const hn::ScalableTag<Number> tag;
    const hn::ScalableTag<double> doubles;
    const std::size_t lanes = hn::Lanes(doubles);
    const double pivot = numbers.front();
    const auto pivots = hn::Set(doubles, pivot);

    const hn::RebindToSigned<decltype(tag)> counters;
    auto lowest = hn::Set(tag, numbers.front());
    auto highest = lowest;
    auto zeros = hn::Zero(counters);
    const auto addTo = [&](auto& sum, auto& squares, std::size_t at) HWY_ATTR {
        const auto distances = hn::Sub(loadAsDoubles(&numbers[at]), pivots);
        sum = hn::Add(sum, distances);
        squares = hn::MulAdd(distances, distances, squares);
    };

    // Several sets of sums, so that an addition need not wait for the one before it.
    auto evenSum = hn::Zero(doubles);
    auto oddSum = evenSum;
    auto squares0 = evenSum;
    auto squares1 = evenSum;
    auto squares2 = evenSum;
    auto squares3 = evenSum;
    std::size_t i = 0;
    for (; i + 4 * lanes <= numbers.size(); i += 4 * lanes) {
        HWY_UNROLL(4)
        for (std::size_t lane = 0; lane < 4 * lanes; lane += hn::Lanes(tag)) {
            const auto values = hn::LoadU(tag, &numbers[i + lane]);
            lowest = hn::Min(lowest, values);
            highest = hn::Max(highest, values);
            zeros = hn::Sub(zeros, hn::BitCast(counters, hn::VecFromMask(tag, hn::Eq(values, hn::Zero(tag)))));
        }
        addTo(evenSum, squares0, i);
        addTo(oddSum, squares1, i + lanes);
        addTo(evenSum, squares2, i + 2 * lanes);
        addTo(oddSum, squares3, i + 3 * lanes);
    }

    const auto squares = hn::Add(hn::Add(squares0, squares1), hn::Add(squares2, squares3));
    Moments result = {.min = hn::GetLane(hn::MinOfLanes(tag, lowest)),
                      .max = hn::GetLane(hn::MaxOfLanes(tag, highest)),
                      .sum = hn::GetLane(hn::SumOfLanes(doubles, hn::Add(evenSum, oddSum))),
                      .sumOfSquares = hn::GetLane(hn::SumOfLanes(doubles, squares)),
                      .zeros = static_cast<std::uint64_t>(hn::GetLane(hn::SumOfLanes(counters, zeros)))};
    addTail(numbers, i, result);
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

/// In integers. A batch is short enough for its sums to fit.
template <typename Byte>
Moments byteMoments(std::span<const Byte> numbers)
{
    const hn::ScalableTag<std::int16_t> shorts;
    const hn::ScalableTag<std::int32_t> integers;
    const auto pivots = hn::Set(shorts, numbers.front());
    const auto ones = hn::Set(shorts, 1);
    auto lowest = pivots;
    auto highest = pivots;
    auto zeros = hn::Zero(shorts);
    auto sums = hn::Zero(integers);
    auto squares = sums;
    auto moreSums = sums; // Some instruction sets put half of the products here.
    auto moreSquares = sums;
    std::size_t i = 0;
    for (; i + hn::Lanes(shorts) <= numbers.size(); i += hn::Lanes(shorts)) {
        const auto values = hn::PromoteTo(shorts, hn::LoadU(hn::Rebind<Byte, decltype(shorts)>(), &numbers[i]));
        const auto distances = hn::Sub(values, pivots);
        lowest = hn::Min(lowest, values);
        highest = hn::Max(highest, values);
        zeros = hn::Sub(zeros, hn::VecFromMask(shorts, hn::Eq(values, hn::Zero(shorts))));
        sums = hn::ReorderWidenMulAccumulate(integers, distances, ones, sums, moreSums);
        squares = hn::ReorderWidenMulAccumulate(integers, distances, distances, squares, moreSquares);
    }

    Moments result = {.min = static_cast<double>(hn::GetLane(hn::MinOfLanes(shorts, lowest))),
                      .max = static_cast<double>(hn::GetLane(hn::MaxOfLanes(shorts, highest))),
                      .sum = static_cast<double>(hn::GetLane(hn::SumOfLanes(integers, hn::Add(sums, moreSums)))),
                      .sumOfSquares =
                          static_cast<double>(hn::GetLane(hn::SumOfLanes(integers, hn::Add(squares, moreSquares)))),
                      .zeros = static_cast<std::uint64_t>(hn::GetLane(hn::SumOfLanes(shorts, zeros)))};
    addTail(numbers, i, result);
    return result;
}

Moments signedMoments(std::span<const std::int8_t> numbers)
{
    return byteMoments(numbers);
}

Moments unsignedMoments(std::span<const std::uint8_t> numbers)
{
    return byteMoments(numbers);
}

template <typename Number>
std::array<double, 2> higherPowers(std::span<const Number> numbers)
{
    const hn::ScalableTag<double> doubles;
    auto cubes = hn::Zero(doubles);
    auto fourths = cubes;
    std::size_t i = 0;
    for (; i + hn::Lanes(doubles) <= numbers.size(); i += hn::Lanes(doubles)) {
        const auto values = loadAsDoubles(&numbers[i]);
        const auto squares = hn::Mul(values, values);
        cubes = hn::MulAdd(squares, values, cubes);
        fourths = hn::MulAdd(squares, squares, fourths);
    }
    std::array sums = {hn::GetLane(hn::SumOfLanes(doubles, cubes)), hn::GetLane(hn::SumOfLanes(doubles, fourths))};
    for (const double number : numbers.subspan(i)) {
        sums[0] += number * number * number;
        sums[1] += number * number * number * number;
    }
    return sums;
}

std::array<double, 2> floatPowers(std::span<const float> numbers)
{
    return higherPowers(numbers);
}

std::array<double, 2> doublePowers(std::span<const double> numbers)
{
    return higherPowers(numbers);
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

template <DType Half>
void widenAs(std::span<const std::uint16_t> patterns, float* out)
{
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<std::int32_t> integers;
    const hn::Rebind<std::uint16_t, decltype(integers)> halves;
    std::size_t i = 0;
    for (; i + hn::Lanes(floats) <= patterns.size(); i += hn::Lanes(floats)) {
        const auto narrow = hn::LoadU(halves, &patterns[i]);
        if constexpr (Half == DType::BFloat16)
            hn::StoreU(hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(integers, narrow))), floats, out + i);
        else if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
            hn::StoreU(hn::PromoteTo(floats, hn::BitCast(hn::Rebind<hwy::float16_t, decltype(floats)>(), narrow)),
                       floats, out + i);
        else
            hn::StoreU(widenFloat16(hn::PromoteTo(integers, narrow)), floats, out + i);
    }
    for (; i < patterns.size(); ++i)
        out[i] = static_cast<float>(patternValues(Half)[patterns[i]]);
}

void widen(DType dtype, std::span<const std::uint16_t> patterns, float* out)
{
    (dtype == DType::Float16 ? widenAs<DType::Float16> : widenAs<DType::BFloat16>)(patterns, out);
}

void binFloats(std::span<const float> numbers, const FloatBins& bins, BinCodes& binned)
{
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<std::int32_t> integers;
    const hn::ScalableTag<std::uint32_t> bits;
    const std::size_t lanes = hn::Lanes(floats);
    const int fractionBits = bins.fractionBits;
    const bool inPairs = bins.inPairs;

    // Added to a power of two, a place lands in the mantissa as a fixed-point number. Whatever lies outside the bins,
    // NaN too, then reads as a larger unsigned number than their end, which is itself an edge.
    const float origin = std::ldexp(1.0F, 23 - fractionBits);
    const auto low = hn::Set(floats, bins.low);
    const auto scale = hn::Set(floats, bins.scale);
    const auto bias = hn::Set(floats, origin + std::ldexp(static_cast<float>(bins.margin), -fractionBits));
    const auto originBits = hn::BitCast(bits, hn::Set(floats, origin));
    const auto end = hn::Set(bits, bins.count << fractionBits);
    const auto fraction = hn::Set(integers, (1 << fractionBits) - 1);
    const auto nearEdge = hn::Set(integers, 2 * bins.margin);
    const auto noBin = hn::Set(integers, bins.count);
    const auto stride = hn::Set(integers, bins.count + 1);

    std::int32_t* codes = binned.codes.data();
    float* doubtful = binned.doubtful.data();
    std::size_t i = 0;
    for (; i + 2 * lanes <= numbers.size(); i += 2 * lanes) {
        const auto a = hn::LoadU(floats, &numbers[i]);
        const auto b = hn::LoadU(floats, &numbers[i + lanes]);
        const auto biasedA = hn::BitCast(bits, hn::MulAdd(hn::Sub(a, low), scale, bias));
        const auto biasedB = hn::BitCast(bits, hn::MulAdd(hn::Sub(b, low), scale, bias));
        const auto placeA = hn::BitCast(integers, hn::Min(hn::Sub(biasedA, originBits), end));
        const auto placeB = hn::BitCast(integers, hn::Min(hn::Sub(biasedB, originBits), end));
        const auto doubtA = hn::Lt(hn::And(placeA, fraction), nearEdge);
        const auto doubtB = hn::Lt(hn::And(placeB, fraction), nearEdge);
        auto binA = hn::ShiftRightSame(placeA, fractionBits);
        auto binB = hn::ShiftRightSame(placeB, fractionBits);
        if (HWY_UNLIKELY(!hn::AllFalse(integers, hn::Or(doubtA, doubtB)))) {
            doubtful += hn::CompressStore(a, hn::RebindMask(floats, doubtA), floats, doubtful);
            doubtful += hn::CompressStore(b, hn::RebindMask(floats, doubtB), floats, doubtful);
            binA = hn::IfThenElse(doubtA, noBin, binA);
            binB = hn::IfThenElse(doubtB, noBin, binB);
        }
        if (inPairs) {
            hn::StoreU(hn::Add(hn::Mul(binA, stride), binB), integers, codes);
            codes += lanes;
        } else {
            hn::StoreU(binA, integers, codes);
            hn::StoreU(binB, integers, codes + lanes);
            codes += 2 * lanes;
        }
    }
    doubtful = std::ranges::copy(numbers.subspan(i), doubtful).out;
    binned.codeCount = codes - binned.codes.data();
    binned.doubtfulCount = doubtful - binned.doubtful.data();
}

} // namespace ckpt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckpt::kernels {

HWY_EXPORT(floatMoments);
HWY_EXPORT(doubleMoments);
HWY_EXPORT(signedMoments);
HWY_EXPORT(unsignedMoments);
HWY_EXPORT(floatPowers);
HWY_EXPORT(doublePowers);
HWY_EXPORT(widen);
HWY_EXPORT(binFloats);

Moments momentsOf(std::span<const float> numbers)
{
    return HWY_DYNAMIC_DISPATCH(floatMoments)(numbers);
}

Moments momentsOf(std::span<const double> numbers)
{
    return HWY_DYNAMIC_DISPATCH(doubleMoments)(numbers);
}

Moments momentsOf(std::span<const std::int8_t> numbers)
{
    return HWY_DYNAMIC_DISPATCH(signedMoments)(numbers);
}

Moments momentsOf(std::span<const std::uint8_t> numbers)
{
    return HWY_DYNAMIC_DISPATCH(unsignedMoments)(numbers);
}

std::array<double, 2> higherPowersOf(std::span<const float> numbers)
{
    return HWY_DYNAMIC_DISPATCH(floatPowers)(numbers);
}

std::array<double, 2> higherPowersOf(std::span<const double> numbers)
{
    return HWY_DYNAMIC_DISPATCH(doublePowers)(numbers);
}

void widenHalves(DType dtype, std::span<const std::uint16_t> patterns, float* out)
{
    HWY_DYNAMIC_DISPATCH(widen)(dtype, patterns, out);
}

void assignBins(std::span<const float> numbers, const FloatBins& bins, BinCodes& binned)
{
    HWY_DYNAMIC_DISPATCH(binFloats)(numbers, bins, binned);
}

} // namespace ckpt::kernels
#endif
