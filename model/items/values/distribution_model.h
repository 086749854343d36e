#pragma once

#include "model/items/values/shown_tensor.h"

#include <QObject>

namespace ckpt {

/// How the values of some tensors are distributed: their histograms on common bins, and the quantiles of the first.
class DistributionModel : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// All are of one engine.
    void setTensors(std::vector<ShownTensor> tensors);

    /// Does nothing if these are the bins that were last asked for.
    void fetchHistograms(const Bins& bins);
    void fetchQuantiles(std::span<const double> shares);

signals:
    void histogramsFetched(const std::vector<ckpt::Histogram>& histograms);
    void histogramsFailed(const QString& reason);
    void quantilesFetched(const std::vector<double>& quantiles);
    void quantilesFailed(const QString& reason);

private:
    std::vector<ShownTensor> m_tensors;
    std::optional<Bins> m_bins;
    Job m_fetchingHistograms;
    Job m_fetchingQuantiles;
};

} // namespace ckpt
