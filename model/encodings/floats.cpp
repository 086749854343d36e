#include "model/encodings/floats.h"

#include "model/io/checked.h"
#include "model/values/element.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ckpt::encodings {
namespace {

/// The most that are decoded at once, so that the steps of a scheme find them in cache.
constexpr std::uint64_t mostAtOnce = 64 * kibibyte;

constexpr std::uint32_t signBit = 0x8000'0000;
constexpr std::uint32_t infinityBits = 0x7F80'0000;

/// Drops the low bits, rounding to the nearest and a tie to the even.
constexpr std::uint32_t roundOff(std::uint32_t bits, int dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

std::uint16_t nearestBFloat16(float number)
{
    const auto bits = std::bit_cast<std::uint32_t>(number);
    return static_cast<std::uint16_t>((bits & ~signBit) > infinityBits ? 0x7FC0 : roundOff(bits, 16));
}

std::uint16_t nearestFloat16(float number)
{
    const auto bits = std::bit_cast<std::uint32_t>(number);
    const std::uint32_t magnitude = bits & ~signBit;
    const std::uint32_t normal = std::min(roundOff(magnitude - ((127 - 15) << 23), 13), 0x7C00U);

    // The last bit of a half is float16's least step, so adding one rounds a subnormal and leaves it in the mantissa.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF;
    const std::uint32_t finite = magnitude < std::bit_cast<std::uint32_t>(0x1p-14F) ? subnormal : normal;
    return static_cast<std::uint16_t>((bits & signBit) >> 16 | (magnitude > infinityBits ? 0x7E00 : finite));
}

class FloatBytes final : public ByteSource {
public:
    FloatBytes(Floats floats, std::uint64_t count, DType dtype, bool seeksCheaply = true,
               std::uint64_t step = mostAtOnce)
        : m_floats(std::move(floats)),
          m_size(checkedMultiply(count, sizeOf(dtype))),
          m_step(step),
          m_dtype(dtype),
          m_seeksCheaply(seeksCheaply)
    {
    }

    std::uint64_t size() const override { return m_size; }
    bool seeksCheaply() const override { return m_seeksCheaply; }
    std::uint64_t preferredReadSize() const override { return m_step * sizeOf(m_dtype); }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const std::size_t size = sizeOf(m_dtype);
        const std::size_t lead = offset % size;
        if (lead > 0 || out.size() % size != 0 || reinterpret_cast<std::uintptr_t>(out.data()) % size != 0) {
            const Bytes whole = read({offset - lead, (lead + out.size() + size - 1) / size * size});
            std::memcpy(out.data(), &whole[lead], out.size());
            return;
        }
        for (std::uint64_t done = 0; done < out.size(); done += m_step * size)
            fill((offset + done) / size, out.subspan(done, std::min(m_step * size, out.size() - done)));
    }

    void fill(std::uint64_t first, std::span<std::byte> out) const
    {
        if (m_dtype == DType::Float32) {
            m_floats(first, {reinterpret_cast<float*>(out.data()), out.size() / sizeof(float)});
            return;
        }
        std::vector<float> numbers(out.size() / sizeOf(m_dtype));
        m_floats(first, numbers);
        auto* patterns = reinterpret_cast<std::uint16_t*>(out.data());
        if (m_dtype == DType::Float64)
            std::ranges::copy(numbers, reinterpret_cast<double*>(out.data()));
        else if (m_dtype == DType::Float16)
            std::ranges::transform(numbers, patterns, [](float number) { return nearestFloat16(number); });
        else
            std::ranges::transform(numbers, patterns, [](float number) { return nearestBFloat16(number); });
    }

    Floats m_floats;
    std::uint64_t m_size;
    std::uint64_t m_step;
    DType m_dtype;
    bool m_seeksCheaply;
};

/// The float toward zero, with its last bit set if anything was lost. Rounding that to fewer bits gives what rounding
/// the double would, where the nearest float could have made a tie.
float roundedToOdd(double number)
{
    const auto nearest = static_cast<float>(number);
    if (nearest == number || std::isnan(number))
        return nearest;
    const std::uint32_t toZero = std::bit_cast<std::uint32_t>(nearest) - (std::abs(nearest) > std::abs(number) ? 1 : 0);
    return std::bit_cast<float>(toZero | 1);
}

Floats floatsToRoundAgain(const TensorReader& doubles)
{
    return [doubles](std::uint64_t first, std::span<float> out) {
        std::vector<double> numbers(out.size());
        doubles.readNumbers(first, numbers);
        std::ranges::transform(numbers, out.begin(), roundedToOdd);
    };
}

template <typename Pattern>
void lookUpPatterns(const TensorReader& reader, std::uint64_t first, std::span<float> out)
{
    std::vector<Pattern> patterns(out.size());
    reader.read(first, std::as_writable_bytes(std::span(patterns)));
    std::ranges::transform(patterns, out.begin(), [values = patternValues(reader.dtype())](Pattern pattern) {
        return static_cast<float>(values[pattern]);
    });
}

} // namespace

Floats floatsOf(const TensorReader& reader)
{
    return [reader](std::uint64_t first, std::span<float> out) {
        if (reader.dtype() == DType::Float32) {
            reader.read(first, std::as_writable_bytes(out));
        } else if (sizeOf(reader.dtype()) == 1) {
            lookUpPatterns<std::uint8_t>(reader, first, out);
        } else if (sizeOf(reader.dtype()) == 2) {
            lookUpPatterns<std::uint16_t>(reader, first, out);
        } else {
            std::vector<double> numbers(out.size());
            reader.readNumbers(first, numbers);
            std::ranges::transform(numbers, out.begin(), [](double number) { return static_cast<float>(number); });
        }
    };
}

std::span<std::byte> readPacked(const ByteSource& source, ByteRange range)
{
    thread_local Bytes buffer; // Zeroing a new one for each block shows in the time of a scan.
    source.require(range);
    buffer.resize(std::max<std::size_t>(buffer.size(), range.size));
    source.read(range.offset, std::span(buffer).first(range.size));
    return std::span(buffer).first(range.size);
}

SharedBytes bytesOf(Floats floats, std::uint64_t count, DType dtype)
{
    return std::make_shared<FloatBytes>(std::move(floats), count, dtype);
}

TensorReader castTo(DType dtype, const TensorReader& reader)
{
    return reader.dtype() == dtype ? reader : TensorReader(bytesAs(dtype, reader), dtype, reader.shape());
}

SharedBytes bytesAs(DType dtype, const TensorReader& reader)
{
    if (reader.dtype() == dtype)
        return reader.asBytes();
    const SharedBytes bytes = reader.asBytes();

    // It holds no reader, which would be most of the memory of a cast of 100,000 small tensors.
    const auto floats = [bytes, from = reader.dtype(), dtype](std::uint64_t first, std::span<float> out) {
        const TensorReader flat(bytes, from, {bytes->size() / sizeOf(from)});
        (from == DType::Float64 && sizeOf(dtype) == 2 ? floatsToRoundAgain(flat) : floatsOf(flat))(first, out);
    };
    return std::make_shared<FloatBytes>(floats, reader.elementCount(), dtype, reader.seeksCheaply(),
                                        bytes->preferredReadSize() / sizeOf(reader.dtype()));
}

} // namespace ckpt::encodings
