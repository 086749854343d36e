#pragma once

#include "model/items/values/distribution_model.h"
#include "views/plots/histogram_plot.h"

#include <QTimer>

namespace ckpt {

/// A histogram that asks its model for new bins whenever it is zoomed. Hidden, it asks for nothing.
class LiveHistogram : public HistogramPlot {
    Q_OBJECT

public:
    struct Source {
        QString name;
        int color = 0;
        ShownTensor tensor;
    };

    explicit LiveHistogram(QWidget* parent = nullptr);

    /// `values` encloses the finite values of every source.
    void setSources(std::vector<Source> sources, Interval values, bool areIntegers);

    /// Shows only a sentence.
    void clear(const QString& reason = {});

    DistributionModel& model() { return m_model; }

private:
    void showEvent(QShowEvent* event) override;
    void fetchVisible();
    void draw(const std::vector<Histogram>& histograms);

    DistributionModel m_model;
    std::vector<Source> m_sources;
    bool m_areIntegers = false;
    QTimer m_debounce;
};

} // namespace ckpt
