#include "views/tiles/tile_painter.h"

#include "model/items/common/display_text.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QCoreApplication>
#include <QPainter>

#include <algorithm>
#include <cmath>
#include <utility>

namespace ckpt {
namespace {

class TilePainter {
    Q_DECLARE_TR_FUNCTIONS(TileGrid)

public:
    TilePainter(QPainter& painter, const TileMap& map, const TileLayout& layout, const QPalette& palette)
        : m_painter(painter), m_map(map), m_layout(layout), m_palette(palette), m_line(layout.rowHeight())
    {
    }

    void paintLegend()
    {
        double left = 0;
        const auto write = [&](const QString& text, double gap) {
            const double width = m_painter.fontMetrics().horizontalAdvance(text) + 1;
            label({left, 0, width, m_line}, text, Qt::AlignLeft);
            left += width + gap;
        };
        const auto swatch = [&](double width) {
            return QRectF(std::exchange(left, left + width + spacing::tight), 2, width, m_line - 4);
        };
        if (m_map.shading.high() > 0) {
            write(numberText(m_map.shading.low(), 2), spacing::tight);
            const QRectF ramp = swatch(72);
            QLinearGradient gradient(ramp.topLeft(), ramp.topRight());
            gradient.setStops({{0, colorOf(0)}, {1, colorOf(1)}});
            m_painter.fillRect(ramp, gradient);
            write(numberText(m_map.shading.high(), 2), spacing::page);
        }
        paintTile(swatch(m_line), {.value = 0});
        write(m_map.zeroLabel, spacing::page);
        paintTile(swatch(m_line), {});
        write(tr("no figure"), spacing::page);
        paintMark(swatch(m_line), Tone::Bad);
        write(tr("look here"), 0);
    }

    void paintCurve()
    {
        const QRectF area = m_layout.curve();
        double low = qInf();
        double high = -qInf();
        for (const QPointF& point : m_map.curve) {
            low = std::fmin(low, point.y());
            high = std::fmax(high, point.y());
        }
        m_painter.fillRect(area, blend(m_palette.color(QPalette::Base), gridColor(m_palette), 0.4));
        const QRectF margin(0, area.top(), area.left() - spacing::normal, area.height());
        label(margin, m_map.curveTitle, Qt::AlignLeft);
        if (low <= high) {
            label(margin.adjusted(0, 0, 0, m_line - area.height()), numberText(high, 3), Qt::AlignRight);
            label(margin.adjusted(0, area.height() - m_line, 0, 0), numberText(low, 3), Qt::AlignRight);
        }

        QPolygonF line;
        for (const QPointF& point : m_map.curve) {
            const double x = area.left() + point.x() * m_layout.blocks().front().columnWidth;
            const double share = high > low ? (point.y() - low) / (high - low) : 0.5;
            if (std::isnan(point.y()))
                m_painter.fillRect(QRectF(x - 2, area.top(), 2, area.height()), toneColor(Tone::Bad, m_palette));
            else
                line << QPointF(x, area.bottom() - 3 - share * (area.height() - 6));
        }
        m_painter.save();
        m_painter.setRenderHint(QPainter::Antialiasing);
        m_painter.setPen(QPen(m_palette.color(QPalette::Text), 1.4));
        m_painter.drawPolyline(line);
        m_painter.restore();
    }

    void paintBlock(std::size_t number, const QRect& exposed)
    {
        const TileMap::Block& block = m_map.blocks[number];
        const auto& [area, columnWidth, stride] = m_layout.blocks()[number];
        if (area.bottom() < exposed.top() || area.top() - m_line > exposed.bottom())
            return;
        const double margin = area.left() - spacing::normal;
        m_painter.setPen(m_palette.color(QPalette::Text));
        m_painter.drawText(QRectF(0, area.top() - m_line, margin, m_line), Qt::AlignVCenter,
                           m_painter.fontMetrics().elidedText(block.title, Qt::ElideLeft, qRound(margin)));
        for (int column = 0; column < block.columns.size(); column += stride)
            label({area.left() + column * columnWidth, area.top() - m_line, stride * columnWidth, m_line},
                  block.columns[column], stride == 1 ? Qt::AlignHCenter : Qt::AlignLeft);

        const int first = std::max(0, static_cast<int>((exposed.top() - area.top()) / m_line));
        const int last = std::min(static_cast<int>(block.rows.size()) - 1,
                                  static_cast<int>((exposed.bottom() - area.top()) / m_line));
        for (int row = first; row <= last; ++row) {
            label({0, area.top() + row * m_line, margin, m_line}, block.rows[row], Qt::AlignRight);
            paintRow(number, std::ranges::equal_range(block.tiles, row, {}, &TileMap::Tile::row));
        }
    }

private:
    /// Of the tiles that share a pixel, the largest value shows. No mark is covered by a neighbour.
    void paintRow(std::size_t block, std::span<const TileMap::Tile> tiles)
    {
        QRectF last;
        std::optional<double> shown;
        for (const TileMap::Tile& tile : tiles) {
            const QRectF rect = m_layout.rectOf(block, tile);
            if (std::exchange(last, rect) == rect && tile.figure.value <= shown)
                continue;
            shown = tile.figure.value;
            paintTile(rect, tile.figure);
        }
        last = {};
        for (const TileMap::Tile& tile : tiles) {
            const QRectF rect = m_layout.rectOf(block, tile);
            if (tile.figure.mark != Tone::Neutral && std::exchange(last, rect) != rect)
                paintMark(rect.width() < 5 ? rect.adjusted(-2, 0, 2, 0) : rect, tile.figure.mark);
        }
    }

    QColor colorOf(double shade) const
    {
        const QColor hue = seriesColor(0, m_palette);
        return blend(blend(m_palette.color(QPalette::Base), hue, isDark(m_palette) ? 0.36 : 0.2),
                     blend(hue, m_palette.color(QPalette::Text), 0.3), shade);
    }

    void paintTile(const QRectF& rect, const TileMap::Figure& figure)
    {
        if (figure.value) {
            m_painter.fillRect(rect, *figure.value == 0 ? borderColor(m_palette)
                                                        : colorOf(m_map.shading.shadeOf(*figure.value)));
            return;
        }
        m_painter.setPen(borderColor(m_palette));
        m_painter.drawRect(rect.adjusted(0, 0, -1, -1));
    }

    void paintMark(const QRectF& rect, Tone tone)
    {
        m_painter.fillRect(rect, toneColor(tone, m_palette));
        m_painter.setPen(m_palette.color(QPalette::Base));
        m_painter.drawText(rect, Qt::AlignCenter, QStringLiteral("!"));
    }

    void label(const QRectF& rect, const QString& text, Qt::Alignment alignment)
    {
        m_painter.setPen(mutedColor(m_palette));
        m_painter.drawText(rect, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine,
                           m_painter.fontMetrics().elidedText(text, Qt::ElideMiddle, qRound(rect.width())));
    }

    QPainter& m_painter;
    const TileMap& m_map;
    const TileLayout& m_layout;
    const QPalette& m_palette;
    double m_line;
};

} // namespace

void paintTiles(QPainter& painter, const TileMap& map, const TileLayout& layout, const QPalette& palette,
                const QRect& exposed)
{
    TilePainter tiles(painter, map, layout, palette);
    tiles.paintLegend();
    if (!map.curve.isEmpty())
        tiles.paintCurve();
    for (std::size_t block = 0; block < map.blocks.size(); ++block)
        tiles.paintBlock(block, exposed);
}

} // namespace ckpt
