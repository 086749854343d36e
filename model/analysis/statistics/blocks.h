#pragma once

#include "model/values/tensor_reader.h"

#include <functional>
#include <stop_token>

namespace ckpt {

/// Elements of a reader, in its row-major order.
struct ElementRange {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
};

constexpr std::uint64_t chunkBytes = 4 * mebibyte;

/// The pieces that threads share out. They depend on the tensor alone, so merging their results in order gives the
/// same figures on any number of threads.
std::vector<ElementRange> splitIntoChunks(const TensorReader& reader);

/// Reads a range in blocks that stay in cache. Throws once cancelled.
void forEachBlock(const TensorReader& reader, ElementRange range, const std::stop_token& stop,
                  const std::function<void(ByteSpan elements)>& visit);

template <typename Number>
bool isAlignedFor(ByteSpan bytes)
{
    return reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Number) == 0;
}

/// Hands over elements as numbers, a few thousand at a time: as floats where that is exact and quick, else as doubles.
void forEachBatch(DType dtype, ByteSpan elements, const std::function<void(std::span<const float>)>& visitFloats,
                  const std::function<void(std::span<const double>)>& visitDoubles);

} // namespace ckpt
