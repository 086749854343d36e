#include "model/encodings/expansion.h"

#include <algorithm>
#include <cstring>

#define HWY_TARGET_INCLUDE "expansion.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ckpt::encodings::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t nibblesInWord = 8;

using FloatTag = hn::CappedTag<float, nibblesInWord>;
using IntegerTag = hn::RebindToSigned<FloatTag>;

HWY_INLINE hn::Vec<IntegerTag> loadCodes(const std::int8_t* codes)
{
    return hn::PromoteTo(IntegerTag(), hn::LoadU(hn::Rebind<std::int8_t, IntegerTag>(), codes));
}

/// The table is wider than a vector, so each piece of it is tried in turn.
HWY_INLINE hn::Vec<FloatTag> levelsAt(const Levels& levels, hn::Vec<IntegerTag> codes)
{
    const FloatTag floats;
    const IntegerTag integers;
    const auto lanes = static_cast<int>(hn::Lanes(floats));
    const auto places = hn::IndicesFromVec(floats, hn::And(codes, hn::Set(integers, lanes - 1)));
    auto result = hn::TableLookupLanes(hn::LoadU(floats, levels.data()), places);
    for (int piece = lanes; piece < std::ssize(levels); piece += lanes) {
        const auto isInPiece = hn::RebindMask(floats, hn::Gt(codes, hn::Set(integers, piece - 1)));
        result = hn::IfThenElse(isInPiece, hn::TableLookupLanes(hn::LoadU(floats, &levels[piece]), places), result);
    }
    return result;
}

void codesToWeights(std::span<const std::int8_t> codes, const float* scales, const float* minimums, float* out)
{
    const FloatTag floats;
    for (std::size_t group = 0; group < codes.size() / groupLength; ++group) {
        const auto scale = hn::Set(floats, scales[group]);
        const auto minimum = hn::Set(floats, minimums[group]);
        for (std::size_t lane = 0; lane < groupLength; lane += hn::Lanes(floats)) {
            const std::size_t i = group * groupLength + lane;
            hn::StoreU(hn::Sub(hn::Mul(scale, hn::ConvertTo(floats, loadCodes(&codes[i]))), minimum), floats, out + i);
        }
    }
}

void levelsToWeights(std::span<const std::int8_t> codes, const Levels& table, const float* scales, float* out)
{
    const FloatTag floats;
    const Levels levels = table; // No store can change a copy, so it stays in registers.
    for (std::size_t i = 0; i < codes.size(); i += hn::Lanes(floats)) {
        const auto scale = hn::Set(floats, scales[i / groupLength]);
        hn::StoreU(hn::Mul(scale, levelsAt(levels, loadCodes(&codes[i]))), floats, out + i);
    }
}

/// Every lane gets the same word, and shifts its own nibble down.
void nibblesToWeights(std::span<const std::byte> packed, const Nibbles& nibbles, std::size_t runLength,
                      const float* scales, float* out)
{
    const FloatTag floats;
    const IntegerTag integers;
    const Levels levels = nibbles.levels;
    std::array<std::int32_t, nibblesInWord> shifts{};
    for (std::size_t i = 0; i < nibblesInWord; ++i)
        shifts[i] = static_cast<std::int32_t>(4 * (nibbles.isHighFirst ? i ^ 1 : i));
    for (std::size_t run = 0; run < 2 * packed.size(); run += runLength) {
        const auto scale = hn::Set(floats, *scales++);
        for (std::size_t i = run; i < run + runLength; i += nibblesInWord) {
            std::int32_t word = 0;
            std::memcpy(&word, &packed[i / 2], sizeof word);
            for (std::size_t lane = 0; lane < nibblesInWord; lane += hn::Lanes(floats)) {
                const auto codes = hn::And(hn::Shr(hn::Set(integers, word), hn::LoadU(integers, &shifts[lane])),
                                           hn::Set(integers, 15));
                hn::StoreU(hn::Mul(scale, levelsAt(levels, codes)), floats, out + i + lane);
            }
        }
    }
}

void multiplyRuns(std::span<float> values, std::size_t firstLength, std::size_t length, const float* scales)
{
    const FloatTag floats;
    for (std::size_t i = 0, end = firstLength; i < values.size(); end += length, ++scales) {
        end = std::min(end, values.size());
        const auto scale = hn::Set(floats, *scales);
        for (; i + hn::Lanes(floats) <= end; i += hn::Lanes(floats))
            hn::StoreU(hn::Mul(scale, hn::LoadU(floats, &values[i])), floats, &values[i]);
        for (; i < end; ++i)
            values[i] *= *scales;
    }
}

} // namespace ckpt::encodings::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckpt::encodings {

HWY_EXPORT(codesToWeights);
HWY_EXPORT(levelsToWeights);
HWY_EXPORT(nibblesToWeights);
HWY_EXPORT(multiplyRuns);

void expandCodes(std::span<const std::int8_t> codes, const float* scales, const float* minimums, float* out)
{
    HWY_DYNAMIC_DISPATCH(codesToWeights)(codes, scales, minimums, out);
}

void expandLevels(std::span<const std::int8_t> codes, const Levels& levels, const float* scales, float* out)
{
    HWY_DYNAMIC_DISPATCH(levelsToWeights)(codes, levels, scales, out);
}

void expandNibbles(std::span<const std::byte> packed, const Nibbles& nibbles, std::size_t runLength,
                   const float* scales, float* out)
{
    HWY_DYNAMIC_DISPATCH(nibblesToWeights)(packed, nibbles, runLength, scales, out);
}

void scaleRuns(std::span<float> values, std::size_t firstLength, std::size_t length, const float* scales)
{
    HWY_DYNAMIC_DISPATCH(multiplyRuns)(values, firstLength, length, scales);
}

} // namespace ckpt::encodings
#endif
