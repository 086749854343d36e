#include "model/items/tree/tree_facts.h"

#include <algorithm>

namespace ckpt {
namespace {

std::optional<double> statistic(const Summary& summary, TreeColumn column)
{
    if (column == TreeColumn::Zeros && summary.count() > 0)
        return static_cast<double>(summary.zeros()) / static_cast<double>(summary.count());
    if (!summary.hasFinite())
        return std::nullopt;
    switch (column) {
    case TreeColumn::Min: return summary.min();
    case TreeColumn::Max: return summary.max();
    case TreeColumn::Mean: return summary.mean();
    case TreeColumn::Deviation: return summary.deviation();
    default: return summary.max() - summary.min();
    }
}

} // namespace

const TensorMark* TreeFacts::markOf(TensorId id) const
{
    const bool isMarked = marks && indexOf(id) < marks->size() && !(*marks)[indexOf(id)].word.isEmpty();
    return isMarked ? &(*marks)[indexOf(id)] : nullptr;
}

std::optional<double> TreeFacts::figure(TensorId id, TreeColumn column) const
{
    const Manifest& checkpoint = outline.checkpoint();
    const auto rank = [](auto enumerator) { return static_cast<double>(indexOf(enumerator)); };
    switch (column) {
    case TreeColumn::Name: return std::nullopt;
    case TreeColumn::Status: return rank(findings.of(id).value_or(RowFindings::Worst()).tone);
    case TreeColumn::Verified: return markOf(id) ? std::optional(rank(markOf(id)->tone)) : std::nullopt;
    case TreeColumn::Type: // Quantized weights come first, the coarsest at the top.
        if (const std::optional<double> bits = bitsPerWeight(checkpoint.tensor(id)))
            return -1 / *bits;
        return rank(checkpoint.tensor(id).dtype());
    case TreeColumn::Axes:
    case TreeColumn::Count: return static_cast<double>(checkpoint.tensor(id).elementCount());
    case TreeColumn::Device: {
        const Placement& placement = checkpoint.placementOf(id);
        const auto devices = checkpoint.devices();
        return placement.isDevice() ? rank(std::ranges::upper_bound(devices, placement) - devices.begin()) : 0;
    }
    default: break;
    }
    const Summary* summary = results.summaryOf(id);
    return summary ? statistic(*summary, column) : std::nullopt;
}

} // namespace ckpt
