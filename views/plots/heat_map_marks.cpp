#include "views/plots/heat_map_marks.h"

#include "model/items/common/display_text.h"
#include "views/theme/theme.h"

#include <QPainter>

#include <cmath>

namespace ckpt {

void HeatMapMarks::paintTileBorders(Qt::Orientation lines, std::uint64_t tile, Stretch shown) const
{
    constexpr double smallestTile = 6;
    const QSizeF size = rectOf({0, tile}, {0, tile}).size();
    const double tileSize = lines == Qt::Horizontal ? size.height() : size.width();
    if (tile == 0 || tileSize < smallestTile)
        return;
    painter.setPen(QPen(palette.base(), tileSize > 4 * smallestTile ? 3 : 1));
    for (std::uint64_t place = (shown.first / tile + 1) * tile; place < shown.end(); place += tile) {
        const QPointF at = rectOf({place, 1}, {place, 1}).topLeft();
        painter.drawLine(lines == Qt::Horizontal ? QLineF(area.left(), at.y(), area.right(), at.y())
                                                 : QLineF(at.x(), area.top(), at.x(), area.bottom()));
    }
}

void HeatMapMarks::paintNumbers(const Grid& grid, const std::function<QRgb(double)>& colorOf) const
{
    const QFontMetricsF metrics(smallFont());
    const QSizeF cell = rectOf({0, 1}, {0, 1}).size();
    if (!grid.isExact() || cell.height() < metrics.height() ||
        cell.width() < metrics.horizontalAdvance(QStringLiteral("-0.00888")))
        return;

    painter.setFont(smallFont());
    for (std::size_t row = 0; row < grid.rows.blocks(); ++row) {
        for (std::size_t column = 0; column < grid.columns.blocks(); ++column) {
            const QRectF rect = rectOf(grid.rows.block(row), grid.columns.block(column));
            if (!rect.intersects(area))
                continue;
            const double value = grid.at(row, column).value(Aggregate::Largest);
            painter.setPen(qGray(std::isfinite(value) ? colorOf(value) : nonFiniteColor) > 135 ? Qt::black : Qt::white);
            painter.drawText(rect, Qt::AlignCenter, numberText(value, 3));
        }
    }
}

void HeatMapMarks::paintNonFinite(const Grid& grid) const
{
    constexpr qsizetype mostRings = 200;
    constexpr double radius = 6;
    QList<QPointF> centres;
    for (std::size_t i = 0; i < grid.blocks.size(); ++i) {
        if (grid.blocks[i].nonFinite == 0)
            continue;
        const QRectF rect =
            rectOf(grid.rows.block(i / grid.columns.blocks()), grid.columns.block(i % grid.columns.blocks()));
        if (std::min(rect.width(), rect.height()) < radius)
            centres.append(rect.center());
        if (centres.size() > mostRings)
            return;
    }
    painter.setPen(QPen(QColor(nonFiniteColor), 2));
    for (const QPointF centre : centres)
        painter.drawEllipse(centre, radius, radius);
}

void HeatMapMarks::paintOutline(MatrixCell cell) const
{
    const QRectF rect = rectOf({cell.row, 1}, {cell.column, 1});
    const double growX = std::max(spacing::normal - rect.width(), 0.0) / 2;
    const double growY = std::max(spacing::normal - rect.height(), 0.0) / 2;
    for (const QPen& pen : {QPen(palette.base(), 4), QPen(palette.text(), 2)}) {
        painter.setPen(pen);
        painter.drawRect(rect.adjusted(-growX, -growY, growX, growY));
    }
}

} // namespace ckpt
