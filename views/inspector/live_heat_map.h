#pragma once

#include "model/items/values/shown_tensor.h"
#include "views/plots/heat_map_plot.h"

#include <QTimer>

namespace ckpt {

/// A heat map that reads what is visible in the background, as finely as it can be drawn. Hidden, it reads nothing.
class LiveHeatMap : public HeatMapPlot {
    Q_OBJECT

public:
    explicit LiveHeatMap(Qt::Orientation colorBar, QWidget* parent = nullptr);

    void setTensor(ShownTensor tensor, const Plane& plane);

    /// Shows only a sentence.
    void clearTensor(const QString& reason = {});

    /// From now on, this shows the same rows and columns as `leader`, whenever both show the same axes.
    void follow(const LiveHeatMap& leader);

private:
    void showEvent(QShowEvent* event) override;
    void reread();

    std::optional<ShownTensor> m_tensor;
    std::optional<std::pair<Ruling, Ruling>> m_rulings;
    QTimer m_settling;
    QTimer m_patience;
    Job m_reading;
};

} // namespace ckpt
