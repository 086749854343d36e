#include "tests/gpu/device/samples.h"

#include "model/io/byte_sink.h"

#include <limits>

namespace ckpt::test {
namespace {

template <typename Float>
void writeSpecials(ByteSink& sink)
{
    using Limits = std::numeric_limits<Float>;
    for (const Float number :
         {Float(0), Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
        sink.writeNumber<Float>(number);
        sink.writeNumber<Float>(-number);
    }
}

} // namespace

Bytes randomBytes(std::size_t size, std::uint64_t seed)
{
    Bytes bytes(size + gpu::wordSize);
    for (std::size_t at = 0; at < size; at += gpu::wordSize) {
        const std::uint64_t word = gpu::checksumTerm(seed, at);
        std::memcpy(&bytes[at], &word, sizeof word);
    }
    bytes.resize(size);
    return bytes;
}

Bytes awkwardElements(DType dtype)
{
    MemorySink sink;
    switch (sizeOf(infoOf(dtype).component)) {
    case 4: writeSpecials<float>(sink); break;
    case 8: writeSpecials<double>(sink); break;
    default:
        for (unsigned pattern = 0; pattern <= UINT16_MAX; ++pattern)
            sink.writeNumber<std::uint16_t>(static_cast<std::uint16_t>(pattern));
    }
    sink.write(randomBytes(100'003 * sizeOf(dtype)));
    return sink.take();
}

TensorReader readerOf(DType dtype, Bytes elements)
{
    const std::uint64_t count = elements.size() / sizeOf(dtype);
    return {inMemory(std::move(elements)), dtype, {count}};
}

double numberOf(const Value& value)
{
    if (value.dtype == DType::UInt64)
        return static_cast<double>(static_cast<std::uint64_t>(value.integer));
    return value.kind == Value::Kind::Real ? value.real : static_cast<double>(value.integer);
}

} // namespace ckpt::test
