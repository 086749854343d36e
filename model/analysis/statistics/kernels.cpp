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
    const std::size_t whole = patterns.size() - patterns.size() % hn::Lanes(floats);
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < whole; i += hn::Lanes(floats)) {
        const auto narrow = hn::LoadU(halves, &patterns[i]);
        if constexpr (Half == DType::BFloat16)
            hn::StoreU(hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(integers, narrow))), floats, out + i);
        else if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
            hn::StoreU(hn::PromoteTo(floats, hn::BitCast(hn::Rebind<hwy::float16_t, decltype(floats)>(), narrow)),
                       floats, out + i);
        else
            hn::StoreU(widenFloat16(hn::PromoteTo(integers, narrow)), floats, out + i);
    }
    for (std::size_t i = whole; i < patterns.size(); ++i)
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

HWY_EXPORT(widen);
HWY_EXPORT(binFloats);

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
