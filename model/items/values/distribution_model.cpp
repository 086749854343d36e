#include "model/items/values/distribution_model.h"

#include "model/items/common/display_text.h"

#include <utility>

namespace ckpt {

void DistributionModel::setTensors(std::vector<ShownTensor> tensors)
{
    m_fetchingHistograms.cancel();
    m_fetchingQuantiles.cancel();
    m_bins.reset();
    m_tensors = std::move(tensors);
}

void DistributionModel::fetchHistograms(const Bins& bins)
{
    if (std::exchange(m_bins, bins) == bins)
        return;
    HistogramRequest request = {.bins = bins};
    for (const ShownTensor& tensor : m_tensors)
        request.tensors.push_back(tensor.values);
    m_fetchingHistograms = m_tensors.front().engine->histograms(
        std::move(request), {[this](const std::vector<Histogram>& histograms) { emit histogramsFetched(histograms); },
                             [this](const Failure& failure) { emit histogramsFailed(toQString(failure.message)); }});
}

void DistributionModel::fetchQuantiles(std::span<const double> shares)
{
    const ShownTensor& tensor = m_tensors.front();
    m_fetchingQuantiles = tensor.engine->quantiles(
        {tensor.values, {shares.begin(), shares.end()}},
        {[this](const std::vector<double>& quantiles) { emit quantilesFetched(quantiles); },
         [this](const Failure& failure) { emit quantilesFailed(toQString(failure.message)); }});
}

} // namespace ckpt
