#include "model/analysis/statistics/blocks.h"

#include "model/analysis/statistics/kernels.h"
#include "model/io/error.h"
#include "model/io/read_latency.h"
#include "model/values/element.h"

#include <algorithm>
#include <array>
#include <list>
#include <mutex>

namespace ckpt {
namespace {

constexpr std::uint64_t blockBytes = 256 * kibibyte;
constexpr std::uint64_t slowReadBytes = 4 * blockBytes;
constexpr std::size_t cacheLine = 64;

/// Borrows memory for one read. Faulting in fresh pages would cost more than reading into them.
class ReadBuffer {
public:
    ReadBuffer()
    {
        const std::scoped_lock lock(pool().mutex);
        if (pool().spare.empty())
            pool().spare.push_back(std::make_unique_for_overwrite<Memory>());
        m_memory.splice(m_memory.end(), pool().spare, pool().spare.begin());
    }

    ReadBuffer(const ReadBuffer&) = delete;
    ReadBuffer& operator=(const ReadBuffer&) = delete;

    ~ReadBuffer()
    {
        const std::scoped_lock lock(pool().mutex);
        pool().spare.splice(pool().spare.begin(), m_memory);
    }

    std::span<std::byte> first(std::size_t size) const { return std::span(m_memory.front()->bytes).first(size); }

private:
    struct alignas(cacheLine) Memory {
        std::array<std::byte, slowReadBytes> bytes;
    };

    struct Pool {
        std::mutex mutex;
        std::list<std::unique_ptr<Memory>> spare;
    };

    static Pool& pool()
    {
        static auto* const pool = new Pool; // Never destroyed: a job may still read while the program ends.
        return *pool;
    }

    std::list<std::unique_ptr<Memory>> m_memory; ///< One. Giving a list's node back cannot fail.
};

template <typename Number>
std::span<const Number> viewAs(ByteSpan bytes)
{
    return {reinterpret_cast<const Number*>(bytes.data()), bytes.size() / sizeof(Number)};
}

} // namespace

std::vector<ElementRange> splitIntoChunks(const TensorReader& reader)
{
    const std::uint64_t total = reader.elementCount();
    const std::uint64_t step = reader.seeksCheaply() ? chunkBytes / sizeOf(reader.dtype()) : total;
    std::vector<ElementRange> chunks;
    for (std::uint64_t first = 0; first < total; first += step)
        chunks.push_back({first, std::min(step, total - first)});
    return chunks;
}

void forEachBlock(const TensorReader& reader, ElementRange range, const std::stop_token& stop,
                  const std::function<void(ByteSpan)>& visit)
{
    const std::size_t size = sizeOf(reader.dtype());
    const std::uint64_t step = std::min((readsAreSlow() ? slowReadBytes : blockBytes) / size, range.count);
    const ReadBuffer buffer;
    for (std::uint64_t done = 0; done < range.count; done += step) {
        throwIfCancelled(stop);
        const std::span<std::byte> blocks = buffer.first(std::min(step, range.count - done) * size);
        reader.read(range.first + done, blocks);
        for (std::size_t at = 0; at < blocks.size(); at += blockBytes) // Rounding must not depend on the storage.
            visit(blocks.subspan(at, std::min(blockBytes, blocks.size() - at)));
    }
}

void forEachBatch(DType dtype, ByteSpan elements, const std::function<void(std::span<const float>)>& visitFloats,
                  const std::function<void(std::span<const double>)>& visitDoubles)
{
    const std::size_t size = sizeOf(dtype);
    alignas(cacheLine) std::array<float, kernels::batchSize> floats;
    alignas(cacheLine) std::array<double, kernels::batchSize> doubles;
    while (!elements.empty()) {
        const std::size_t count = std::min(kernels::batchSize, elements.size() / size);
        const ByteSpan batch = elements.first(count * size);
        elements = elements.subspan(batch.size());
        if (dtype == DType::Float32 && isAlignedFor<float>(batch)) {
            visitFloats(viewAs<float>(batch));
        } else if (dtype == DType::Float64 && isAlignedFor<double>(batch)) {
            visitDoubles(viewAs<double>(batch));
        } else if ((dtype == DType::Float16 || dtype == DType::BFloat16) && isAlignedFor<std::uint16_t>(batch)) {
            kernels::widenHalves(dtype, viewAs<std::uint16_t>(batch), floats.data());
            visitFloats(std::span(floats).first(count));
        } else {
            decodeElements(dtype, batch, std::span(doubles).first(count));
            visitDoubles(std::span(doubles).first(count));
        }
    }
}

} // namespace ckpt
