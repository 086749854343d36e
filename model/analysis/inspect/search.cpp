#include "model/analysis/inspect/search.h"

#include "model/analysis/statistics/blocks.h"
#include "model/io/error.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

std::optional<std::uint64_t> findBetween(const TensorReader& reader, std::uint64_t first, std::uint64_t end,
                                         const std::stop_token& stop)
{
    const std::size_t size = sizeOf(reader.dtype());
    const std::uint64_t step = reader.asBytes()->preferredReadSize() / size;
    std::optional<std::uint64_t> found;
    const auto look = [&](auto numbers) {
        const auto odd = std::ranges::find_if_not(numbers, [](auto number) { return std::isfinite(number); });
        if (!found && odd != numbers.end())
            found = first + (odd - numbers.begin());
        first += numbers.size();
    };
    for (Bytes elements; first < end && !found;) {
        throwIfCancelled(stop);
        elements.resize(std::min(step, end - first) * size);
        reader.read(first, elements);
        forEachBatch(reader.dtype(), elements, look, look);
    }
    return found;
}

} // namespace

std::optional<std::uint64_t> findNonFinite(const TensorReader& reader, std::uint64_t from, const std::stop_token& stop)
{
    const std::optional<std::uint64_t> later = findBetween(reader, from, reader.elementCount(), stop);
    return later ? later : findBetween(reader, 0, std::min(from, reader.elementCount()), stop);
}

} // namespace ckpt
