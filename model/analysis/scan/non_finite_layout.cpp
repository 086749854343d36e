#include "model/analysis/scan/non_finite_layout.h"

#include "model/analysis/statistics/blocks.h"
#include "model/values/element.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

constexpr std::uint64_t mostBinEdges = 1 << 20;

bool areAllMasked(const TensorReader& values, const TensorReader& mask, const std::stop_token& stop)
{
    bool areMasked = true;
    std::uint64_t first = 0;
    forEachBlock(values, {0, values.elementCount()}, stop, [&](ByteSpan block) {
        std::vector<double> numbers(block.size() / sizeOf(values.dtype()));
        Bytes isMasked(numbers.size());
        decodeElements(values.dtype(), block, numbers);
        mask.read(first, isMasked);
        for (std::size_t i = 0; i < numbers.size(); ++i)
            areMasked = areMasked && (std::isfinite(numbers[i]) || isMasked[i] != std::byte{});
        first += numbers.size();
    });
    return areMasked;
}

bool haveRisingRows(const TensorReader& values)
{
    std::vector<double> row(values.shape().back());
    for (std::uint64_t first = 0; first < values.elementCount(); first += row.size()) {
        values.readNumbers(first, row);
        if (!std::ranges::is_sorted(row) || row.front() == row.back())
            return false;
    }
    return true;
}

} // namespace

NonFiniteLayout nonFiniteLayoutOf(const Checkpoint& checkpoint, TensorId id, const Summary& summary,
                                  const std::stop_token& stop)
{
    const Tensor& tensor = checkpoint.tensor(id);
    if (tensor.mask && areAllMasked(TensorReader(checkpoint, id), TensorReader(checkpoint, *tensor.mask), stop))
        return NonFiniteLayout::UnderMask;

    // Two values can be in order by chance, and so can zeros with one infinity. Edges are three or more that differ.
    const bool mayBeEdges = summary.nan() == 0 && summary.count() <= mostBinEdges && !tensor.shape().empty() &&
                            tensor.shape().back() >= 3 && (summary.min() < summary.max() || summary.finite() == 1);
    return mayBeEdges && haveRisingRows(TensorReader(checkpoint, id)) ? NonFiniteLayout::EndsOfRisingRows
                                                                      : NonFiniteLayout::Scattered;
}

} // namespace ckpt
