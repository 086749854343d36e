#pragma once

#include "views/tiles/tile_layout.h"

#include <QWidget>

namespace ckpt {

/// Shows a tile map under its legend. It is as tall as the map needs, and so belongs in a scroll area.
class TileGrid : public QWidget {
    Q_OBJECT

public:
    explicit TileGrid(const QString& accessibleName, QWidget* parent = nullptr);

    /// May be null.
    void setMap(SharedTileMap map);
    const SharedTileMap& map() const { return m_map; }

    /// Outlines an item's tile, or none.
    void setCurrentItem(std::optional<std::size_t> item);

    /// Empty for an item that has no tile.
    QRect rectOf(std::size_t item) const;

signals:
    /// By a click, or Enter. The arrows move the outline.
    void activated(std::size_t item);

private:
    bool event(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

    void layOut();
    std::optional<TileLayout::Place> placeOf(std::optional<std::size_t> item) const;
    void moveTo(TileLayout::Place place);

    SharedTileMap m_map;
    TileLayout m_layout;
    std::optional<std::size_t> m_current;
};

} // namespace ckpt
