#include "views/plots/viewport.h"

#include <qcustomplot.h>

namespace ckpt {
namespace {

constexpr std::array orientations = {Qt::Horizontal, Qt::Vertical};

double along(Qt::Orientation orientation, QPointF point)
{
    return orientation == Qt::Horizontal ? point.x() : point.y();
}

} // namespace

Viewport::Viewport(QCustomPlot& canvas, std::function<void()> moved) : m_canvas(canvas), m_moved(std::move(moved)) {}

QCPAxis& Viewport::axisAlong(Qt::Orientation orientation) const
{
    return orientation == Qt::Horizontal ? *m_canvas.xAxis : *m_canvas.yAxis;
}

Viewport::AxisLimits& Viewport::limitsAlong(Qt::Orientation orientation)
{
    return m_limits.at(orientation == Qt::Horizontal ? 0 : 1);
}

QPointF Viewport::pixelOf(QPointF point) const
{
    return {m_canvas.xAxis->coordToPixel(point.x()), m_canvas.yAxis->coordToPixel(point.y())};
}

QPointF Viewport::pointAt(QPointF pixel) const
{
    return {m_canvas.xAxis->pixelToCoord(pixel.x()), m_canvas.yAxis->pixelToCoord(pixel.y())};
}

void Viewport::setBounds(Qt::Orientation orientation, Interval bounds, double narrowest)
{
    limitsAlong(orientation) = {bounds, std::min(narrowest, bounds.width())};
    axisAlong(orientation).setRange(bounds.low, bounds.high);
}

Interval Viewport::visible(Qt::Orientation orientation) const
{
    const QCPRange range = axisAlong(orientation).range();
    return {range.lower, range.upper};
}

void Viewport::show(Qt::Orientation orientation, Interval range)
{
    const AxisLimits& limits = limitsAlong(orientation);
    if (!limits.bounds || range == visible(orientation))
        return;
    if (const double missing = limits.narrowest - range.width(); missing > 0)
        range = {range.low - missing / 2, range.high + missing / 2};
    const QCPRange bounded = QCPRange(range.low, range.high).bounded(limits.bounds->low, limits.bounds->high);
    if (bounded == axisAlong(orientation).range())
        return;
    axisAlong(orientation).setRange(bounded);
    m_moved();
}

void Viewport::showAll()
{
    for (const Qt::Orientation orientation : orientations)
        show(orientation, limitsAlong(orientation).bounds.value_or(Interval()));
}

void Viewport::zoom(double factor, QPointF pixel, Qt::Orientations axes)
{
    const QPointF point = pointAt(pixel);
    for (const Qt::Orientation orientation : orientations) {
        if (!axes.testFlag(orientation))
            continue;
        const Interval range = visible(orientation);
        const double centre = along(orientation, point);
        const double scale = std::max(factor, limitsAlong(orientation).narrowest / range.width());
        show(orientation, {centre + (range.low - centre) * scale, centre + (range.high - centre) * scale});
    }
}

void Viewport::pan(QPointF pixels)
{
    const QPointF middle = m_canvas.axisRect()->center();
    const QPointF shift = pointAt(middle) - pointAt(middle + pixels);
    for (const Qt::Orientation orientation : orientations) {
        const Interval range = visible(orientation);
        show(orientation, {range.low + along(orientation, shift), range.high + along(orientation, shift)});
    }
}

} // namespace ckpt
