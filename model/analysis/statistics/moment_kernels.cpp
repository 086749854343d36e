#include "model/analysis/statistics/moment_kernels.h"

#include "model/values/element.h"

#include <algorithm>
#include <cmath>

#define HWY_TARGET_INCLUDE "moment_kernels.cpp"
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
    for (const double number : numbers.subspan(first)) {
        result.min = std::min(result.min, number);
        result.max = std::max(result.max, number);
        result.sum += number - result.origin;
        result.sumOfSquares += (number - result.origin) * (number - result.origin);
        result.zeros += number == 0 ? 1 : 0;
    }
}

/// Adds `numbers` to the two sums, as far as they fill whole rounds, and returns how many that were. `alongside` gets
/// the index of each vector of them: its work shares the loop, and so runs on units that would be idle.
template <bool FromOrigin, typename Number, typename Alongside>
HWY_INLINE std::size_t addSums(std::span<const Number> numbers, Moments& result, Alongside alongside)
{
    const hn::ScalableTag<double> doubles;
    const std::size_t lanes = hn::Lanes(doubles);
    const auto origins = hn::Set(doubles, result.origin);
    const auto addTo = [&](auto& sum, auto& squares, std::size_t at) HWY_ATTR {
        auto distances = loadAsDoubles(&numbers[at]);
        if constexpr (FromOrigin)
            distances = hn::Sub(distances, origins);
        sum = hn::Add(sum, distances);
        squares = hn::MulAdd(distances, distances, squares);
    };

    // Several sets of sums, so that an addition need not wait for the one before it.
    auto sum0 = hn::Zero(doubles);
    auto sum1 = sum0;
    auto sum2 = sum0;
    auto sum3 = sum0;
    auto squares0 = sum0;
    auto squares1 = sum0;
    auto squares2 = sum0;
    auto squares3 = sum0;
    std::size_t i = 0;
    for (; i + 4 * lanes <= numbers.size(); i += 4 * lanes) {
        HWY_UNROLL(4)
        for (std::size_t lane = 0; lane < 4 * lanes; lane += hn::Lanes(hn::ScalableTag<Number>()))
            alongside(i + lane);
        addTo(sum0, squares0, i);
        addTo(sum1, squares1, i + lanes);
        addTo(sum2, squares2, i + 2 * lanes);
        addTo(sum3, squares3, i + 3 * lanes);
    }
    result.sum += hn::GetLane(hn::SumOfLanes(doubles, hn::Add(hn::Add(sum0, sum1), hn::Add(sum2, sum3))));
    result.sumOfSquares +=
        hn::GetLane(hn::SumOfLanes(doubles, hn::Add(hn::Add(squares0, squares1), hn::Add(squares2, squares3))));
    return i;
}

template <bool FromOrigin, typename Number>
HWY_FLATTEN Moments moments(std::span<const Number> numbers)
{
    const hn::ScalableTag<Number> tag;
    const hn::RebindToSigned<decltype(tag)> counters;
    auto lowest = hn::Set(tag, numbers.front());
    auto highest = lowest;
    auto zeros = hn::Zero(counters);

    Moments result = {.origin = FromOrigin ? numbers.front() : 0};
    const std::size_t done = addSums<FromOrigin>(numbers, result, [&](std::size_t at) HWY_ATTR {
        const auto values = hn::LoadU(tag, &numbers[at]);
        lowest = hn::Min(lowest, values);
        highest = hn::Max(highest, values);
        zeros = hn::Sub(zeros, hn::BitCast(counters, hn::VecFromMask(tag, hn::Eq(values, hn::Zero(tag)))));
    });
    result.min = hn::GetLane(hn::MinOfLanes(tag, lowest));
    result.max = hn::GetLane(hn::MaxOfLanes(tag, highest));
    result.zeros = static_cast<std::uint64_t>(hn::GetLane(hn::SumOfLanes(counters, zeros)));
    addTail(numbers, done, result);
    return result;
}

Moments floatMoments(std::span<const float> numbers)
{
    // Weights lie around zero, which as the origin saves a subtraction.
    const Moments result = moments<false>(numbers);
    const bool isFarFromZero =
        result.sum * result.sum > 0.999 * static_cast<double>(numbers.size()) * result.sumOfSquares;
    return isFarFromZero ? moments<true>(numbers) : result;
}

Moments doubleMoments(std::span<const double> numbers)
{
    return moments<true>(numbers);
}

/// Spreads each word's narrow floats over as many float32, in no order. With its fields at the ends of float32's, a
/// number is only scaled by a power of two, subnormal or not. NaN and Inf come out finite.
template <typename Pattern, int ExponentBits>
HWY_INLINE void spread(const Pattern* patterns, float* out)
{
    constexpr int width = 8 * sizeof(Pattern);
    constexpr int gap = 8 - ExponentBits;
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<std::int32_t> words;
    const auto fields = hn::Set(words, INT32_MIN | ((1 << (width - 1)) - 1) << (32 - width - gap));
    const auto packed = hn::LoadU(words, reinterpret_cast<const std::int32_t*>(patterns));
    HWY_UNROLL(4)
    for (int place = 0; place < 32 / width; ++place) {
        const auto moved = hn::ShiftRight<gap>(hn::ShiftLeftSame(packed, place * width));
        hn::StoreU(hn::BitCast(floats, hn::And(moved, fields)), floats, out + place * hn::Lanes(floats));
    }
}

/// `patterns` fill whole rounds. The extremes are found among the patterns, of which a vector holds more.
template <typename Pattern, int ExponentBits>
HWY_FLATTEN Moments narrowMomentsAs(std::span<const Pattern> patterns, std::span<const double> values)
{
    const hn::ScalableTag<Pattern> tag;
    const hn::RebindToSigned<decltype(tag)> signedTag;
    const std::size_t step = hn::Lanes(hn::ScalableTag<std::int32_t>()) * sizeof(std::int32_t) / sizeof(Pattern);
    auto least = hn::Set(tag, patterns.front());
    auto greatest = least;
    auto greatestSigned = hn::BitCast(signedTag, least);
    std::uint64_t zeros = 0;

    Moments result;
    alignas(64) std::array<float, narrowRound> floats;
    for (std::size_t first = 0; first < patterns.size(); first += floats.size()) {
        HWY_UNROLL(2)
        for (std::size_t i = 0; i < floats.size(); i += step) {
            for (std::size_t lane = 0; lane < step; lane += hn::Lanes(tag)) {
                const auto bits = hn::LoadU(tag, &patterns[first + i + lane]);
                least = hn::Min(least, bits);
                greatest = hn::Max(greatest, bits);
                greatestSigned = hn::Max(greatestSigned, hn::BitCast(signedTag, bits));
                zeros += hn::CountTrue(tag, hn::Eq(hn::Add(bits, bits), hn::Zero(tag)));
            }
            spread<Pattern, ExponentBits>(&patterns[first + i], &floats[i]);
        }
        addSums<false, float>(floats, result, [](std::size_t /*at*/) {});
    }

    constexpr int bias = (1 << (ExponentBits - 1)) - 1;
    result.sum = std::ldexp(result.sum, 127 - bias);
    result.sumOfSquares = std::ldexp(result.sumOfSquares, 2 * (127 - bias));
    result.zeros = zeros;

    // Patterns grow with the magnitude on each side of zero, so these include both extremes, and any NaN or Inf.
    std::array<Pattern, std::size_t{3} * HWY_MAX_BYTES> candidates;
    hn::StoreU(least, tag, candidates.data());
    hn::StoreU(greatest, tag, &candidates[hn::Lanes(tag)]);
    hn::StoreU(hn::BitCast(tag, greatestSigned), tag, &candidates[2 * hn::Lanes(tag)]);
    result.min = result.max = values[patterns.front()];
    for (const Pattern pattern : std::span(candidates).first(3 * hn::Lanes(tag))) {
        result.min = std::min(result.min, values[pattern]);
        result.max = std::max(result.max, values[pattern]);
        if (!std::isfinite(values[pattern]))
            result.sumOfSquares = values[pattern];
    }
    return result;
}

Moments narrowMoments(DType dtype, ByteSpan elements)
{
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(elements.data()), elements.size());
    const std::span halves(reinterpret_cast<const std::uint16_t*>(elements.data()), elements.size() / 2);
    switch (dtype) {
    case DType::BFloat16: return narrowMomentsAs<std::uint16_t, 8>(halves, patternValues(dtype));
    case DType::Float16: return narrowMomentsAs<std::uint16_t, 5>(halves, patternValues(dtype));
    case DType::Float8E5M2: return narrowMomentsAs<std::uint8_t, 5>(bytes, patternValues(dtype));
    default: return narrowMomentsAs<std::uint8_t, 4>(bytes, patternValues(dtype));
    }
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

    Moments result = {.origin = static_cast<double>(numbers.front()),
                      .min = static_cast<double>(hn::GetLane(hn::MinOfLanes(shorts, lowest))),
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

} // namespace ckpt::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckpt::kernels {

HWY_EXPORT(floatMoments);
HWY_EXPORT(doubleMoments);
HWY_EXPORT(narrowMoments);
HWY_EXPORT(signedMoments);
HWY_EXPORT(unsignedMoments);
HWY_EXPORT(floatPowers);
HWY_EXPORT(doublePowers);

bool isNarrowFloat(DType dtype)
{
    return dtype == DType::BFloat16 || dtype == DType::Float16 || dtype == DType::Float8E4M3Fn ||
           dtype == DType::Float8E5M2;
}

Moments narrowMomentsOf(DType dtype, ByteSpan elements)
{
    assert(isNarrowFloat(dtype) && !elements.empty() && elements.size() % (narrowRound * sizeOf(dtype)) == 0);
    return HWY_DYNAMIC_DISPATCH(narrowMoments)(dtype, elements);
}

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

} // namespace ckpt::kernels
#endif
