#pragma once

#include "model/analysis/inspect/ranges.h"

#include <QPointF>

#include <array>
#include <functional>

class QCPAxis;
class QCustomPlot;

namespace ckpt {

/// Which part of its data a plot shows. It moves only along axes that have bounds, and only within them.
class Viewport {
public:
    /// `moved` is called after each change but that of the bounds.
    Viewport(QCustomPlot& canvas, std::function<void()> moved);

    QCPAxis& axisAlong(Qt::Orientation orientation) const;
    QPointF pixelOf(QPointF point) const;
    QPointF pointAt(QPointF pixel) const;

    /// Shows all of `bounds`. `narrowest` ends the zooming.
    void setBounds(Qt::Orientation orientation, Interval bounds, double narrowest);

    Interval visible(Qt::Orientation orientation) const;
    void show(Qt::Orientation orientation, Interval range);
    void showAll();

    /// The point under `pixel` stays there.
    void zoom(double factor, QPointF pixel, Qt::Orientations axes = Qt::Horizontal | Qt::Vertical);
    void pan(QPointF pixels);

private:
    struct AxisLimits {
        std::optional<Interval> bounds{};
        double narrowest = 0;
    };

    AxisLimits& limitsAlong(Qt::Orientation orientation);

    QCustomPlot& m_canvas;
    std::function<void()> m_moved;
    std::array<AxisLimits, 2> m_limits;
};

} // namespace ckpt
