#include "views/tiles/tile_layout.h"

#include "views/theme/theme.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

constexpr double widestTile = 96;
constexpr int curveHeight = 56;

/// Judged by some from each end, since measuring 100,000 would stall the window.
int widestOf(const QStringList& labels, const QFontMetrics& metrics)
{
    constexpr qsizetype sample = 100;
    int widest = 0;
    for (qsizetype i = 0; i < std::min(sample, labels.size()); ++i) {
        for (const QString& label : {labels[i], labels[labels.size() - 1 - i]})
            widest = std::max(widest, metrics.horizontalAdvance(label.left(sample)));
    }
    return widest;
}

/// The first of 1, 2, 5, 10, 20 and so on that is no less.
int roundStride(double least)
{
    for (int power = 1;; power *= 10) {
        for (const int digit : {1, 2, 5}) {
            if (digit * power >= least)
                return digit * power;
        }
    }
}

} // namespace

TileLayout::TileLayout(const TileMap& map, int width, const QFontMetrics& metrics)
    : m_map(&map), m_rowHeight(metrics.height())
{
    int labels = metrics.horizontalAdvance(map.curveTitle + QStringLiteral(" 0.0000"));
    for (const TileMap::Block& block : map.blocks)
        labels = std::max({labels, widestOf(block.rows, metrics), widestOf({block.title}, metrics)});
    const double left = std::min(labels + spacing::wide, 2 * width / 5);

    m_height = m_rowHeight + spacing::normal; // The legend.
    const int curveTop = m_height;
    m_height += map.curve.isEmpty() ? 0 : curveHeight + spacing::tight;
    for (const TileMap::Block& block : map.blocks) {
        const auto columns = static_cast<double>(block.columns.size());
        const double columnWidth = std::min(widestTile, std::max(width - left, 1.0) / columns);
        const double label = std::min<double>(widestOf(block.columns, metrics) + spacing::tight, widestTile / 2);
        const QRectF tiles(left, m_height + m_rowHeight, columns * columnWidth,
                           static_cast<double>(block.rows.size() * m_rowHeight));
        m_blocks.push_back({tiles, columnWidth, roundStride(label / columnWidth)});
        m_height = qRound(tiles.bottom()) + spacing::normal;
    }
    if (!map.curve.isEmpty() && !m_blocks.empty())
        m_curve = QRectF(left, curveTop, m_blocks.front().tiles.width(), curveHeight);
}

QRectF TileLayout::rectOf(std::size_t block, const TileMap::Tile& tile) const
{
    // Whole pixels keep the gaps crisp.
    const Block& area = m_blocks[block];
    const double left = std::floor(area.tiles.left() + tile.column * area.columnWidth);
    const double right = std::floor(area.tiles.left() + (tile.column + 1) * area.columnWidth);
    const double gap = area.columnWidth >= 5 ? 1 : 0;
    return {left, area.tiles.top() + tile.row * m_rowHeight, std::max(right - left - gap, 1.0), m_rowHeight - 1.0};
}

std::optional<TileLayout::Place> TileLayout::placeAt(QPointF point) const
{
    const auto area = std::ranges::find_if(m_blocks, [&](const Block& each) { return each.tiles.contains(point); });
    if (area == m_blocks.end())
        return std::nullopt;
    const auto block = static_cast<std::size_t>(area - m_blocks.begin());
    const std::vector<TileMap::Tile>& tiles = m_map->blocks[block].tiles;
    const QPointF inside = point - area->tiles.topLeft();
    const double reach = area->columnWidth < 3 ? 2 : 0;
    const auto columnAt = [&](double x) { return static_cast<int>(x / area->columnWidth); };
    const auto prominence = [](const TileMap::Tile& tile) { return std::pair(tile.figure.mark, tile.figure.value); };
    std::optional<Place> best;
    for (const TileMap::Tile& tile :
         std::ranges::equal_range(tiles, static_cast<int>(inside.y() / m_rowHeight), {}, &TileMap::Tile::row)) {
        const bool isNear = tile.column >= columnAt(inside.x() - reach) && tile.column <= columnAt(inside.x() + reach);
        if (isNear && (!best || prominence(tile) > prominence(tileAt(*best))))
            best = Place{block, static_cast<std::size_t>(&tile - tiles.data())};
    }
    return best;
}

TileLayout::Place TileLayout::neighbourOf(Place place, QPoint direction) const
{
    const std::vector<TileMap::Tile>& tiles = m_map->blocks[place.block].tiles;
    const TileMap::Tile& from = tiles[place.tile];
    const int step = direction.x() + direction.y();
    for (auto i = static_cast<std::ptrdiff_t>(place.tile) + step; i >= 0 && i < std::ssize(tiles); i += step) {
        const TileMap::Tile& tile = tiles[static_cast<std::size_t>(i)];
        if (direction.y() == 0 || (tile.row != from.row && (tile.column - from.column) * step >= 0))
            return {place.block, static_cast<std::size_t>(i)};
    }
    if (step > 0)
        return place.block + 1 < m_blocks.size() ? Place{place.block + 1, 0} : place;
    return place.block > 0 ? Place{place.block - 1, m_map->blocks[place.block - 1].tiles.size() - 1} : place;
}

} // namespace ckpt
