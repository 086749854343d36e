#pragma once

#include "model/items/values/grid_model.h"
#include "views/plots/heat_map_plot.h"

#include <QTimer>

namespace ckpt {

/// A heat map that asks its model for what is visible, as finely as it can be drawn. Hidden, it asks for nothing.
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
    void fetchVisible();

    GridModel m_model;
    QTimer m_debounce;
    QTimer m_busyMessageDelay;
};

} // namespace ckpt
