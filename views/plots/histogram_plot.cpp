#include "views/plots/histogram_plot.h"

#include "model/items/common/display_text.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <qcustomplot.h>

#include <utility>

namespace ckpt {
namespace {

/// Bars start here on a logarithmic axis, so that a count of one shows.
constexpr double logarithmicFloor = 0.5;

/// Where two fills lie over one another, their outlines still tell them apart.
void addOutline(QCustomPlot& canvas, const Histogram& histogram, const QColor& color, double floor)
{
    QCPGraph* outline = canvas.addGraph();
    outline->setLineStyle(QCPGraph::lsStepLeft);
    outline->setPen(color);
    outline->setAntialiased(false);
    for (std::size_t edge = 0; edge <= histogram.bins.count; ++edge) {
        const auto count = static_cast<double>(histogram.counts[std::min(edge, histogram.bins.count - 1)]);
        outline->addData(histogram.bins.edge(edge), std::max(count, floor));
    }
}

} // namespace

HistogramPlot::HistogramPlot(QWidget* parent) : Plot(parent)
{
    setAccessibleName(tr("Histogram"));
    connect(this, &Plot::viewChanged, this, &HistogramPlot::fitDigits);
    reset(std::nullopt);
}

void HistogramPlot::reset(std::optional<Interval> range, bool ofIntegers)
{
    m_ofIntegers = ofIntegers;
    m_marks.clear();
    canvas().xAxis->setVisible(range.has_value());
    const Interval bounds = range.value_or(Interval{0, 1});
    const double reach = std::max(std::abs(bounds.low), std::abs(bounds.high));
    setBounds(Qt::Horizontal, bounds, std::max(reach * 1e-12, ofIntegers ? 3 : 1e-270));
    fitDigits();
    setSeries({});
}

void HistogramPlot::fitDigits()
{
    const Interval range = visible(Qt::Horizontal);
    const int digits = digitsFor(range);
    if (m_ofIntegers && std::max(-range.low, range.high) < 1e9) {
        setIntegerTicks(Qt::Horizontal, [](qint64 tick) { return QString::number(tick); }, 70);
    } else {
        canvas().xAxis->setTicker(QSharedPointer<QCPAxisTicker>::create());
        canvas().xAxis->ticker()->setTickCount(digits > 7 ? 2 : 5);
        canvas().xAxis->setNumberPrecision(digits);
    }
}

void HistogramPlot::setSeries(std::vector<Series> series)
{
    m_series = std::move(series);
    m_hoveredBin.reset();
    restyle();
}

void HistogramPlot::setMarks(std::vector<Mark> marks)
{
    m_marks = std::move(marks);
    redraw();
}

void HistogramPlot::setLogScale(bool isLogarithmic)
{
    m_isLogarithmic = isLogarithmic;
    restyle();
}

void HistogramPlot::restyle()
{
    canvas().clearPlottables();
    const double floor = m_isLogarithmic ? logarithmicFloor : 0;
    double tallest = 1;
    QList<std::pair<QString, QColor>> legend;
    for (const Series& series : m_series) {
        const Bins& bins = series.histogram.bins;
        const double width = (bins.high - bins.low) / static_cast<double>(bins.count);
        QColor color = seriesColor(series.color, palette());
        if (m_series.size() > 1) {
            legend.append({series.name, color});
            addOutline(canvas(), series.histogram, color, floor);
            color.setAlphaF(0.25F);
        }
        auto* bars = new QCPBars(canvas().xAxis, canvas().yAxis);
        bars->setPen(Qt::NoPen);
        bars->setBrush(color);
        const bool hasGaps = bins.count < 60 && m_series.size() == 1;
        bars->setWidth(width * (hasGaps ? 0.9 : 1));
        bars->setAntialiasedFill(hasGaps);
        bars->setBaseValue(floor);
        for (std::size_t bin = 0; bin < bins.count; ++bin) {
            const auto count = static_cast<double>(series.histogram.counts[bin]);
            if (count > 0)
                bars->addData(bins.edge(bin) + width / 2, count - floor);
            tallest = std::max(tallest, count);
        }
    }
    setLegend(legend);
    setLogarithmic(m_isLogarithmic);
    if (!m_isLogarithmic)
        setIntegerTicks(Qt::Vertical, [](qint64 count) { return countText(count); }, 44);
    // The room above is for the labels of the marks.
    canvas().yAxis->setRange(floor, m_isLogarithmic ? std::pow(2 * tallest, 1.1) : 1.1 * tallest);
    canvas().yAxis->setVisible(!m_series.empty());
    redraw();
}

void HistogramPlot::paintOver(QPainter& painter)
{
    const QRectF area = dataRect();
    const auto xOf = [this](double place) { return canvas().xAxis->coordToPixel(place); };
    if (m_hoveredBin) {
        const Bins& bins = m_series.front().histogram.bins;
        QColor wash = palette().color(QPalette::Text);
        wash.setAlphaF(0.12F);
        painter.fillRect(QRectF(QPointF(xOf(bins.edge(*m_hoveredBin)), area.top()),
                                QPointF(xOf(bins.edge(*m_hoveredBin + 1)), area.bottom())),
                         wash);
    }

    // Where labels would collide, the earlier mark keeps its own.
    const QFontMetricsF metrics(smallFont());
    painter.setFont(smallFont());
    painter.setPen(QPen(mutedColor(palette()), 1, Qt::DotLine));
    QRegion taken;
    for (const Mark& mark : m_marks) {
        const double x = std::round(xOf(mark.place)) + 0.5;
        if (x < area.left() || x > area.right() + 1)
            continue;
        QRectF label(0, area.top(), metrics.horizontalAdvance(mark.label) + spacing::normal, metrics.height());
        label.moveLeft(std::max(area.left(), std::min(x - label.width() / 2, area.right() - label.width())));
        painter.drawLine(QPointF(x, label.bottom()), QPointF(x, area.bottom()));
        if (!taken.intersects(label.toRect())) {
            painter.drawText(label, Qt::AlignCenter, mark.label);
            taken += label.toRect();
        }
    }
}

QString HistogramPlot::describeBin(std::size_t bin) const
{
    const Bins& bins = m_series.front().histogram.bins;
    const double inset = m_ofIntegers ? 0.5 : 0;
    const int digits = m_ofIntegers ? 16 : digitsFor({bins.low, bins.high});
    const QString from = numberText(bins.edge(bin) + inset, digits);
    const QString to = numberText(bins.edge(bin + 1) - inset, digits);

    QStringList counts;
    for (const Series& series : m_series) {
        const std::uint64_t count = series.histogram.counts[bin];
        counts.append(m_series.size() > 1 ? tr("%1 in %2").arg(exactCountText(count), series.name)
                                          : countedText(count, tr("%1 value"), tr("%1 values")));
    }
    return tr("%1: %2").arg(from == to ? from : tr("%1 to %2").arg(from, to), counts.join(tr(", ")));
}

void HistogramPlot::hover(std::optional<QPointF> point)
{
    std::optional<std::size_t> bin;
    if (point && !m_series.empty()) {
        const Bins& bins = m_series.front().histogram.bins;
        if (point->x() >= bins.low && point->x() <= bins.high)
            bin = bins.binOf(point->x());
    }
    if (std::exchange(m_hoveredBin, bin) != bin)
        redraw();
    emit readOut(bin ? describeBin(*bin) : QString());
}

} // namespace ckpt
