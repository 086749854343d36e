#include "views/comparison/change_overview.h"

#include "model/items/common/display_text.h"
#include "model/items/comparison/pair_facts.h"

#include <algorithm>
#include <cmath>

namespace ckpt {

ChangeOverview::ChangeOverview(QWidget* parent) : SeriesPlot(parent)
{
    setAccessibleName(tr("Relative change by layer"));
    connect(this, &SeriesPlot::itemHovered, this, &ChangeOverview::describe);
    describe(-1);
}

void ChangeOverview::setTree(SharedMergedTree tree)
{
    m_tree = std::move(tree);
    const std::vector<TensorPair>& pairs = m_tree->comparison().tensors;
    const ChangeScale& scale = m_tree->scale();
    Series finite = {.style = Style::Bars, .values = std::vector<double>(pairs.size(), qQNaN())};
    Series nonFinite = {.style = Style::Bars, .values = finite.values, .tone = Tone::Bad};
    std::vector<Markers> markers;
    markers.reserve(allChanges.size());
    for (const Change change : allChanges)
        markers.push_back({wordFor(change), toneOf(change)});

    for (std::size_t i = 0; i < pairs.size(); ++i) {
        if (pairs[i].change == Change::Changed) {
            const Difference& difference = *pairs[i].difference;
            Series& series = difference.nonFiniteChanged > 0 ? nonFinite : finite;
            series.values[i] = scale.low() * std::pow(scale.high() / scale.low(), scale.shareOf(difference));
        } else if (pairs[i].change != Change::Identical) {
            markers[indexOf(pairs[i].change)].items.push_back(static_cast<int>(i));
        }
    }
    if (m_tree->row(MergedTree::root).difference.nonFiniteChanged > 0)
        nonFinite.name = tr("NaN or Inf");

    const auto layerOf = [this](int item) {
        const Comparison& comparison = m_tree->comparison();
        const auto weight = std::ranges::find(comparison.weights, static_cast<std::size_t>(item));
        if (weight == comparison.weights.end())
            return displayName(comparison.tensors[item].name);
        return displayName(
            comparison.layers.layerNameOf(comparison.layers.cellOf(weight - comparison.weights.begin())));
    };
    setChart({.itemCount = static_cast<int>(pairs.size()),
              .labelOf = layerOf,
              .series = {std::move(finite), std::move(nonFinite)},
              .markers = std::move(markers),
              .isLogarithmic = true,
              .range = Interval{scale.low(), scale.high()}});
    const Difference& all = m_tree->row(MergedTree::root).difference;
    const QString emptyMessage =
        all.elements > 0 ? tr("No compared element changed.") : tr("No elements could be compared.");
    setMessage(all.changed > 0 ? QString() : emptyMessage);
}

void ChangeOverview::describe(int item)
{
    if (item < 0) {
        setTitle(accessibleName());
        return;
    }
    const MergedTree::Row& row = m_tree->row(m_tree->rowOfTensor(item));
    const bool hasSize = row.change() == Change::Changed && row.difference.nonFiniteChanged == 0;
    setTitle(tr("%1: %2").arg(displayName(m_tree->shortNameOf(row)),
                              hasSize ? numberText(row.difference.relativeL2(), 3) : wordFor(row)));
}

} // namespace ckpt
