#include "views/plots/heat_map_plot.h"

#include "model/items/common/display_text.h"
#include "views/plots/heat_map_marks.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <qcustomplot.h>

namespace ckpt {
namespace {

constexpr int pixelsPerBlock = 2;
constexpr int mostBlocksAcross = 640;

QCPColorGradient gradientOf(bool isDiverging, const QPalette& palette)
{
    const bool dark = isDark(palette);
    const QColor neutral = blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.04);
    QList<QColor> stops = {dark ? 0x2F6FD0U : 0x6FA6E6U, dark ? 0xB5D8FFU : 0x123F8CU};
    if (isDiverging)
        stops = {stops[1], stops[0], neutral, dark ? 0xC2601AU : 0xF0A35AU, dark ? 0xFFD9A0U : 0x96330AU};
    else
        stops.prepend(neutral);

    QCPColorGradient gradient;
    for (qsizetype i = 0; i < stops.size(); ++i)
        gradient.setColorStopAt(static_cast<double>(i) / static_cast<double>(stops.size() - 1), stops[i]);
    gradient.setNanHandling(QCPColorGradient::nhNanColor);
    gradient.setNanColor(nonFiniteColor);
    return gradient;
}

/// An element's coordinate is its centre.
Interval extentOf(Stretch stretch)
{
    return {static_cast<double>(stretch.first) - 0.5, static_cast<double>(stretch.end()) - 0.5};
}

bool covers(const BlockAxis& axis, Stretch stretch)
{
    return axis.stretch.first <= stretch.first && stretch.end() <= axis.stretch.end();
}

/// The library places a map by the centres of its outer cells, and so needs two cells each way.
struct MapAxis {
    explicit MapAxis(const BlockAxis& axis)
        : cells(std::max(static_cast<int>(axis.blocks()), 2)), last(axis.blocks() - 1)
    {
        const auto length = static_cast<double>(axis.blocks() * axis.step);
        const double start = extentOf(axis.stretch).low;
        centres = {start + length / cells / 2, start + length - length / cells / 2};
    }

    std::size_t blockOf(int cell) const { return std::min<std::size_t>(cell, last); }

    int cells;
    std::size_t last;
    QCPRange centres;
};

} // namespace

HeatMapPlot::HeatMapPlot(Qt::Orientation colorBar, QWidget* parent)
    : Plot(parent), m_scale(new QCPColorScale(&canvas()))
{
    setAccessibleName(tr("Heat map"));
    canvas().yAxis->setRangeReversed(true);
    canvas().yAxis->grid()->setVisible(false);
    const bool isBelow = colorBar == Qt::Horizontal;
    m_scale->setType(isBelow ? QCPAxis::atBottom : QCPAxis::atRight);
    canvas().plotLayout()->addElement(isBelow ? 1 : 0, isBelow ? 0 : 1, m_scale);
    canvas().plotLayout()->setRowSpacing(0);
    canvas().plotLayout()->setColumnSpacing(0);
    m_scale->setBarWidth(spacing::normal);
    m_scale->setMinimumMargins({});
    const QCP::MarginSides sides = isBelow ? QCP::msLeft | QCP::msRight : QCP::msTop | QCP::msBottom;
    auto* margins = new QCPMarginGroup(&canvas());
    canvas().axisRect()->setMarginGroup(sides, margins);
    m_scale->setMarginGroup(sides, margins);
    for (Layer* layer : {&m_overview, &m_detail}) {
        layer->map = new QCPColorMap(canvas().xAxis, canvas().yAxis);
        layer->map->setInterpolate(false);
        layer->map->setColorScale(m_scale);
    }
    connect(this, &Plot::viewChanged, this, &HeatMapPlot::chooseLayers);
    setColors({0, 1}, m_aggregate);
    clear();
}

void HeatMapPlot::clear()
{
    m_plane = {};
    m_currentCell.reset();
    for (Layer* layer : {&m_overview, &m_detail}) {
        layer->grid.reset();
        fill(*layer);
    }
    setAxis(Qt::Horizontal, {}, 1);
    setAxis(Qt::Vertical, {}, 1);
    m_scale->setVisible(false);
}

void HeatMapPlot::setPlane(const Plane& plane, std::uint64_t firstIndex)
{
    const bool hasSameAxes = m_scale->visible() && plane.hasAxesOf(m_plane);
    if (!hasSameAxes)
        clear();
    m_plane = plane;
    m_firstIndex = firstIndex;
    m_overview.grid.reset();
    fill(m_overview);
    m_scale->setVisible(true);
    if (!hasSameAxes) {
        setAxis(Qt::Horizontal, plane.columnAxes, plane.columns());
        setAxis(Qt::Vertical, plane.rowAxes, plane.rows());
    }
}

void HeatMapPlot::setAxis(Qt::Orientation orientation, const std::vector<std::size_t>& axes, std::uint64_t length)
{
    const bool isHorizontal = orientation == Qt::Horizontal;
    const auto tile = static_cast<qint64>(axes.size() > 1 ? m_plane.shape[axes.back()] : 1);
    const auto first = static_cast<qint64>(m_firstIndex);
    setBounds(orientation, extentOf({0, length}), 2);
    setIntegerTicks(
        orientation, [=](qint64 tick) { return QString::number(tick / tile + first); }, isHorizontal ? 56 : 32, tile);
    QCPAxis& axis = isHorizontal ? *canvas().xAxis : *canvas().yAxis;
    axis.setVisible(!axes.empty());
    axis.ticker()->setTickOrigin(static_cast<double>(tile == 1 ? -first : (tile - 1) / 2));
}

void HeatMapPlot::setGrid(SharedGrid grid)
{
    if (grid->rows.stretch.count == m_plane.rows() && grid->columns.stretch.count == m_plane.columns()) {
        m_overview.grid = grid;
        fill(m_overview);
    }
    m_detail.grid = std::move(grid);
    fill(m_detail);
    chooseLayers();
    redraw();
}

void HeatMapPlot::chooseLayers()
{
    // Magnified further than this, it is one blur, and its size in pixels overflows the painter.
    constexpr std::uint64_t mostMagnification = 50;
    const Stretch rows = visibleStretch(Qt::Vertical);
    const Stretch columns = visibleStretch(Qt::Horizontal);
    const auto isUseful = [&](const SharedGrid& grid) {
        return grid && grid->rows.stretch.count / mostMagnification <= rows.count &&
               grid->columns.stretch.count / mostMagnification <= columns.count;
    };
    const bool hasDetail = isUseful(m_detail.grid);
    m_detail.map->setVisible(hasDetail);
    m_overview.map->setVisible(isUseful(m_overview.grid) && !(hasDetail && covers(m_detail.grid->rows, rows) &&
                                                              covers(m_detail.grid->columns, columns)));
}

double HeatMapPlot::valueOf(const Grid& grid, const GridBlock& block) const
{
    return block.value(grid.isExact() ? Aggregate::Largest : m_aggregate);
}

void HeatMapPlot::fill(const Layer& layer) const
{
    QCPColorMapData& cells = *layer.map->data();
    if (!layer.grid) {
        cells.clear();
        return;
    }
    const MapAxis across(layer.grid->columns);
    const MapAxis down(layer.grid->rows);
    const QCPRange colors = m_scale->dataRange();
    cells.setSize(across.cells, down.cells);
    cells.setRange(across.centres, down.centres);
    for (int y = 0; y < down.cells; ++y) {
        for (int x = 0; x < across.cells; ++x) {
            const GridBlock& block = layer.grid->at(down.blockOf(y), across.blockOf(x));
            // The library turns a value far outside its range into an int before it clamps.
            cells.setCell(x, y,
                          block.nonFinite > 0 ? qQNaN()
                                              : std::clamp(valueOf(*layer.grid, block), colors.lower, colors.upper));
        }
    }
}

Stretch HeatMapPlot::visibleStretch(Qt::Orientation orientation) const
{
    const std::uint64_t length = orientation == Qt::Horizontal ? m_plane.columns() : m_plane.rows();
    const Interval range = visible(orientation);
    const std::uint64_t first = std::min(static_cast<std::uint64_t>(std::max(range.low + 0.5, 0.0)), length - 1);
    return {first, std::clamp(static_cast<std::uint64_t>(std::ceil(range.high + 0.5)), first + 1, length) - first};
}

std::pair<BlockAxis, BlockAxis> HeatMapPlot::wantedBlocks() const
{
    // The margins are known only once it is drawn, and depend on what it shows. Allow for the widest.
    constexpr QSize margins(90, 70);
    const auto blocksIn = [](int pixels) { return std::clamp(pixels / pixelsPerBlock, 16, mostBlocksAcross); };
    return {BlockAxis::over(visibleStretch(Qt::Vertical), m_plane.rows(), blocksIn(height() - margins.height())),
            BlockAxis::over(visibleStretch(Qt::Horizontal), m_plane.columns(), blocksIn(width() - margins.width()))};
}

void HeatMapPlot::setColors(Interval range, Aggregate aggregate)
{
    m_scale->setDataRange(
        {std::clamp(range.low, -largestPlottable, largestPlottable / 2), std::min(range.high, largestPlottable)});
    m_aggregate = aggregate;
    restyle();
}

void HeatMapPlot::restyle()
{
    m_scale->setGradient(gradientOf(m_scale->dataRange().lower < 0, palette()));
    for (QCPAxis* axis : m_scale->axis()->axisRect()->axes()) {
        styleAxis(*axis);
        axis->setBasePen(Qt::NoPen);
    }
    m_scale->axis()->setNumberPrecision(3);
    m_scale->axis()->ticker()->setTickCount(m_scale->type() == QCPAxis::atBottom ? 3 : 4);
    m_scale->axis()->ticker()->setTickStepStrategy(QCPAxisTicker::tssMeetTickCount);
    fill(m_overview);
    fill(m_detail);
    redraw();
}

void HeatMapPlot::setCurrentCell(std::optional<MatrixCell> cell)
{
    m_currentCell = cell;
    redraw();
}

void HeatMapPlot::zoomTo(MatrixCell cell)
{
    constexpr QSizeF roomForNumber(64, 36);
    canvas().replot(QCustomPlot::rpQueuedRefresh); // A plot has no margins until it is first drawn.
    const auto centre = [this](Qt::Orientation orientation, std::uint64_t place, double cells) {
        const double reach = std::max(std::floor(cells / 2), 1.0) + 0.5;
        setVisibleRange(orientation, {static_cast<double>(place) - reach, static_cast<double>(place) + reach});
    };
    centre(Qt::Horizontal, cell.column, dataRect().width() / roomForNumber.width());
    centre(Qt::Vertical, cell.row, dataRect().height() / roomForNumber.height());
}

QRectF HeatMapPlot::rectOf(Stretch rows, Stretch columns) const
{
    const Interval across = extentOf(columns);
    const Interval down = extentOf(rows);
    return {pixelOf({across.low, down.low}), pixelOf({across.high, down.high})};
}

void HeatMapPlot::paintOver(QPainter& painter)
{
    if (!m_detail.grid)
        return;
    painter.setBrush(Qt::NoBrush);
    const HeatMapMarks marks = {painter, palette(), dataRect(), std::bind_front(&HeatMapPlot::rectOf, this)};
    if (m_plane.rowAxes.size() > 1)
        marks.paintTileBorders(Qt::Horizontal, m_plane.shape[m_plane.rowAxes.back()], visibleStretch(Qt::Vertical));
    if (m_plane.columnAxes.size() > 1)
        marks.paintTileBorders(Qt::Vertical, m_plane.shape[m_plane.columnAxes.back()], visibleStretch(Qt::Horizontal));
    QCPColorGradient gradient = m_scale->gradient();
    marks.paintNumbers(*m_detail.grid, [&gradient, colors = m_scale->dataRange()](double value) {
        return gradient.color(std::clamp(value, colors.lower, colors.upper), colors);
    });
    marks.paintNonFinite(*m_detail.grid);
    if (m_currentCell)
        marks.paintOutline(*m_currentCell);
}

MatrixCell HeatMapPlot::cellAt(QPointF point) const
{
    const auto nearest = [](double place, std::uint64_t length) {
        return std::min(static_cast<std::uint64_t>(std::max(place + 0.5, 0.0)), length - 1);
    };
    return {nearest(point.y(), m_plane.rows()), nearest(point.x(), m_plane.columns())};
}

QString HeatMapPlot::textOfIndex(MatrixCell cell) const
{
    return toQString(indexText(m_plane.indexOf(cell), m_firstIndex));
}

void HeatMapPlot::hover(std::optional<QPointF> point)
{
    const MatrixCell cell = cellAt(point.value_or(QPointF()));
    const SharedGrid& grid = m_detail.grid;
    if (!point || !grid || !grid->rows.stretch.contains(cell.row) || !grid->columns.stretch.contains(cell.column)) {
        emit readOut({});
        return;
    }
    const std::size_t row = grid->rows.blockOf(cell.row);
    const std::size_t column = grid->columns.blockOf(cell.column);
    const GridBlock& block = grid->at(row, column);
    if (grid->isExact()) {
        emit readOut(tr("%1 = %2").arg(textOfIndex(cell), numberText(valueOf(*grid, block), 8)));
        return;
    }
    const Stretch rows = grid->rows.block(row);
    const Stretch columns = grid->columns.block(column);
    const QString place =
        tr("%1×%2 from %3").arg(rows.count).arg(columns.count).arg(textOfIndex({rows.first, columns.first}));
    if (block.nonFinite > 0)
        emit readOut(tr("%1: %2 NaN or Inf").arg(place, exactCountText(block.nonFinite)));
    else
        emit readOut(tr("%1: mean %2, RMS %3, largest %4")
                         .arg(place, numberText(block.value(Aggregate::Mean), 3),
                              numberText(block.value(Aggregate::RootMeanSquare), 3), numberText(block.largest, 3)));
}

void HeatMapPlot::click(QPointF point)
{
    if (m_detail.grid)
        emit cellClicked(cellAt(point));
}

void HeatMapPlot::resizeEvent(QResizeEvent* event)
{
    Plot::resizeEvent(event);
    emit resized();
}

} // namespace ckpt
