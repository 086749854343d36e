#pragma once

#include "model/items/values/shown_tensor.h"
#include "views/plots/histogram_plot.h"

#include <QTimer>

namespace ckpt {

/// A histogram that counts its values in the background, and again whenever it is zoomed. Hidden, it reads nothing.
class LiveHistogram : public HistogramPlot {
    Q_OBJECT

public:
    struct Source {
        QString name;
        int color = 0;
        ShownTensor tensor;

        /// Runs in the background.
        std::function<Histogram(const TensorReader&, const Bins&, const Effort&)> count = histogramOf;
    };

    explicit LiveHistogram(QWidget* parent = nullptr);

    /// `values` encloses the finite values of every source.
    void setSources(std::vector<Source> sources, Interval values, bool areIntegers);

    /// Shows only a sentence.
    void clear(const QString& reason = {});

signals:
    void counted();

private:
    void showEvent(QShowEvent* event) override;
    void recount();

    std::vector<Source> m_sources;
    bool m_areIntegers = false;
    std::optional<Bins> m_bins;
    QTimer m_settling;
    Job m_counting;
};

} // namespace ckpt
