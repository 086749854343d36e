#include "views/plots/series_plot.h"

#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <qcustomplot.h>

#include <utility>

namespace ckpt {
namespace {

/// Past this, bars would be thinner than a pixel. They become lines, which the library thins out as it draws.
constexpr int mostBars = 300;
constexpr int mostDots = 120;
constexpr int labelSpacing = 110;

} // namespace

SeriesPlot::SeriesPlot(QWidget* parent) : Plot(parent)
{
    setChart({});
}

void SeriesPlot::setChart(Chart chart)
{
    if (chart.itemCount != m_chart.itemCount || chart.itemCount == 0)
        setBounds(Qt::Horizontal, {-0.5, std::max(chart.itemCount, 1) - 0.5}, 4);
    m_chart = std::move(chart);
    m_hoveredItem = -1;
    const auto labelOf = [this](qint64 item) {
        if (item < 0 || item >= m_chart.itemCount)
            return QString();
        const QString label = m_chart.labelOf ? m_chart.labelOf(static_cast<int>(item)) : QString::number(item);
        return QFontMetrics(smallFont()).elidedText(label, Qt::ElideLeft, labelSpacing - spacing::page);
    };
    setIntegerTicks(Qt::Horizontal, labelOf, labelSpacing);
    canvas().xAxis->setVisible(m_chart.itemCount > 0);
    canvas().yAxis->setVisible(m_chart.itemCount > 0);
    restyle();
}

void SeriesPlot::setCurrentItem(int item)
{
    m_currentItem = item;
    redraw();
}

Interval SeriesPlot::fittedRange() const
{
    Interval range = {qInf(), -qInf()};
    for (const Series& series : m_chart.series) {
        for (const double value : series.values) {
            if (std::isfinite(value) && (value > 0 || !m_chart.isLogarithmic))
                range = {std::min(range.low, value), std::max(range.high, value)};
        }
    }
    if (range.low > range.high)
        return {m_chart.isLogarithmic ? 0.1 : 0, 1};
    if (m_chart.isLogarithmic)
        return {std::pow(10.0, std::floor(std::log10(range.low) - 0.05)),
                std::pow(10.0, std::ceil(std::log10(range.high) + 0.05))};
    range = histogramRange(range, false);
    return {range.low - range.width() / 12, range.high + range.width() / 6};
}

void SeriesPlot::addSeries(const Series& series, const QColor& color, double floor)
{
    const bool isLine = series.style == Style::Line;
    QList<double> items;
    QList<double> values;
    for (const double& value : series.values) {
        const bool isDrawn = std::isfinite(value) && (value > 0 || !m_chart.isLogarithmic);
        if (isDrawn || isLine) {
            items.append(static_cast<double>(&value - series.values.data()));
            values.append(isDrawn ? value : qQNaN());
        }
    }

    if (!isLine && m_chart.itemCount <= mostBars) {
        auto* bars = new QCPBars(canvas().xAxis, canvas().yAxis);
        bars->setPen(Qt::NoPen);
        bars->setBrush(color);
        bars->setWidth(0.72);
        bars->setBaseValue(floor);
        for (double& value : values)
            value -= floor;
        bars->setData(items, values, true);
        return;
    }
    QCPGraph* graph = canvas().addGraph();
    graph->setData(items, values, true);
    graph->setPen(QPen(color, isLine ? 1.6 : 1));
    graph->setAntialiased(isLine);
    graph->setLineStyle(isLine ? QCPGraph::lsLine : QCPGraph::lsImpulse);
    if (isLine && m_chart.itemCount <= mostDots)
        graph->setScatterStyle({QCPScatterStyle::ssDisc, 5});
}

void SeriesPlot::restyle()
{
    const Interval range = m_chart.range ? *m_chart.range : fittedRange();
    setLogarithmic(m_chart.isLogarithmic);
    canvas().yAxis->setRange(range.low, range.high);
    canvas().yAxis->setNumberPrecision(digitsFor(range));
    canvas().clearPlottables();
    QList<std::pair<QString, QColor>> legend;
    for (const Series& series : m_chart.series) {
        const QColor color = series.tone ? toneColor(*series.tone, palette()) : seriesColor(series.color, palette());
        addSeries(series, color, m_chart.isLogarithmic ? range.low : 0);
        if (!series.name.isEmpty())
            legend.append({series.name, color});
    }
    for (const Markers& markers : m_chart.markers) {
        if (!markers.name.isEmpty() && !markers.items.empty())
            legend.append({markers.name, toneColor(markers.tone, palette())});
    }
    setLegend(legend);
}

void SeriesPlot::paintOver(QPainter& painter)
{
    const QRectF area = dataRect();
    const auto xOf = [this](double item) { return canvas().xAxis->coordToPixel(item); };
    for (const int item : {m_currentItem, m_hoveredItem}) {
        if (item < 0 || item >= m_chart.itemCount)
            continue;
        QColor wash = palette().color(QPalette::Text);
        wash.setAlphaF(item == m_currentItem ? 0.1F : 0.06F);
        const double width = std::clamp(xOf(1) - xOf(0), 5.0, 80.0);
        painter.fillRect(QRectF(xOf(item) - width / 2, area.top(), width, area.height()), wash);
    }

    constexpr double size = 4;
    painter.setPen(Qt::NoPen);
    for (const Markers& markers : m_chart.markers) {
        painter.setBrush(toneColor(markers.tone, palette()));
        double lastX = -qInf();
        for (const int item : markers.items) {
            const double x = xOf(item);
            if (std::abs(x - lastX) < size || x < area.left() || x > area.right())
                continue;
            painter.drawPolygon(
                QPolygonF({{x - size, area.top()}, {x + size, area.top()}, {x, area.top() + 2 * size}}));
            lastX = x;
        }
    }
}

/// Where many items share a pixel, the user means the one that stands out.
int SeriesPlot::itemNear(double x) const
{
    constexpr double pixelsOfReach = 3;
    const auto clamped = [this](double item) {
        return std::clamp(static_cast<int>(std::lround(item)), 0, m_chart.itemCount - 1);
    };
    const double reach = pixelsOfReach * visible(Qt::Horizontal).width() / dataRect().width();
    int best = clamped(x);
    double tallest = -qInf();
    for (const Series& series : m_chart.series) {
        const int end = std::min(clamped(x + reach) + 1, static_cast<int>(series.values.size()));
        for (int item = clamped(x - reach); reach > 0.5 && item < end; ++item) {
            if (series.values[item] > tallest) {
                tallest = series.values[item];
                best = item;
            }
        }
    }
    return best;
}

void SeriesPlot::hover(std::optional<QPointF> point)
{
    const int item = point && m_chart.itemCount > 0 ? itemNear(point->x()) : -1;
    if (std::exchange(m_hoveredItem, item) == item)
        return;
    setCursor(item < 0 ? Qt::ArrowCursor : Qt::PointingHandCursor);
    redraw();
    emit itemHovered(item);
}

void SeriesPlot::click(QPointF point)
{
    if (m_chart.itemCount == 0)
        return;
    setCurrentItem(itemNear(point.x()));
    emit itemClicked(m_currentItem);
}

void SeriesPlot::keyPressEvent(QKeyEvent* event)
{
    if ((event->key() != Qt::Key_Left && event->key() != Qt::Key_Right) || m_chart.itemCount == 0) {
        Plot::keyPressEvent(event);
        return;
    }
    setCurrentItem(std::clamp(m_currentItem + (event->key() == Qt::Key_Left ? -1 : 1), 0, m_chart.itemCount - 1));
    emit itemClicked(m_currentItem);
}

} // namespace ckpt
