#include "views/tiles/tile_grid.h"

#include "model/items/common/display_text.h"
#include "views/theme/theme.h"
#include "views/tiles/tile_painter.h"

#include <QHelpEvent>
#include <QPainter>
#include <QScrollArea>
#include <QToolTip>

#include <algorithm>

namespace ckpt {
namespace {

QPoint directionOf(int key)
{
    switch (key) {
    case Qt::Key_Left: return {-1, 0};
    case Qt::Key_Right: return {1, 0};
    case Qt::Key_Up: return {0, -1};
    case Qt::Key_Down: return {0, 1};
    default: return {};
    }
}

} // namespace

TileGrid::TileGrid(const QString& accessibleName, QWidget* parent) : QWidget(parent)
{
    setAccessibleName(accessibleName);
    setFont(smallFont());
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    layOut();
}

void TileGrid::setMap(SharedTileMap map)
{
    m_map = map && !map->blocks.empty() ? std::move(map) : nullptr;
    layOut();
}

void TileGrid::layOut()
{
    m_layout = m_map ? TileLayout(*m_map, width(), fontMetrics()) : TileLayout();
    setFixedHeight(std::min(m_layout.height(), QWIDGETSIZE_MAX));
    update();
}

std::optional<TileLayout::Place> TileGrid::placeOf(std::optional<std::size_t> item) const
{
    for (std::size_t block = 0; item && m_map && block < m_map->blocks.size(); ++block) {
        const std::vector<TileMap::Tile>& tiles = m_map->blocks[block].tiles;
        if (const auto tile = std::ranges::find(tiles, *item, &TileMap::Tile::item); tile != tiles.end())
            return TileLayout::Place{block, static_cast<std::size_t>(tile - tiles.begin())};
    }
    return std::nullopt;
}

QRect TileGrid::rectOf(std::size_t item) const
{
    const std::optional<TileLayout::Place> place = placeOf(item);
    return place ? m_layout.rectOf(place->block, m_layout.tileAt(*place)).toRect() : QRect();
}

void TileGrid::setCurrentItem(std::optional<std::size_t> item)
{
    m_current = item;
    setAccessibleDescription(placeOf(item) ? m_map->describe(*item) : QString());
    update();
}

void TileGrid::moveTo(TileLayout::Place place)
{
    setCurrentItem(m_layout.tileAt(place).item);
    const QRect tile = rectOf(*m_current);
    for (QWidget* above = parentWidget(); above; above = above->parentWidget()) {
        if (auto* area = qobject_cast<QScrollArea*>(above))
            area->ensureVisible(0, mapTo(area->widget(), tile.center()).y());
    }
    QToolTip::showText(mapToGlobal(tile.bottomRight()), plainToolTip(accessibleDescription()), this);
}

bool TileGrid::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const std::optional<TileLayout::Place> place = m_layout.placeAt(help->pos())) {
        const std::size_t item = m_layout.tileAt(*place).item;
        QToolTip::showText(help->globalPos(), plainToolTip(m_map->describe(item)), this, rectOf(item));
    }
    return true;
}

void TileGrid::resizeEvent(QResizeEvent* /*event*/)
{
    layOut();
}

void TileGrid::mouseMoveEvent(QMouseEvent* event)
{
    setCursor(m_layout.placeAt(event->position()) ? Qt::PointingHandCursor : Qt::ArrowCursor);
}

void TileGrid::mouseReleaseEvent(QMouseEvent* event)
{
    const std::optional<TileLayout::Place> place = m_layout.placeAt(event->position());
    if (!place || event->button() != Qt::LeftButton)
        return;
    setCurrentItem(m_layout.tileAt(*place).item);
    emit activated(*m_current);
}

void TileGrid::keyPressEvent(QKeyEvent* event)
{
    const std::optional<TileLayout::Place> place = placeOf(m_current);
    if (const QPoint direction = directionOf(event->key()); m_map && !direction.isNull())
        moveTo(place ? m_layout.neighbourOf(*place, direction) : TileLayout::Place());
    else if (place && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter))
        emit activated(*m_current);
    else
        QWidget::keyPressEvent(event);
}

void TileGrid::paintEvent(QPaintEvent* event)
{
    if (!m_map)
        return;
    QPainter painter(this);
    paintTiles(painter, *m_map, m_layout, palette(), event->rect());
    if (const QRect tile = m_current ? rectOf(*m_current) : QRect(); tile.isValid()) {
        painter.setPen(QPen(palette().color(QPalette::Text), 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(tile);
    }
}

} // namespace ckpt
