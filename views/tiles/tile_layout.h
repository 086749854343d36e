#pragma once

#include "model/items/tiles/tile_map.h"

#include <QFontMetrics>
#include <QRectF>

namespace ckpt {

/// Where the parts of a tile map lie, at one width. All columns fit that width, however narrow they get.
class TileLayout {
public:
    struct Place {
        std::size_t block = 0;
        std::size_t tile = 0;

        bool operator==(const Place&) const = default;
    };

    struct Block {
        QRectF tiles{};
        double columnWidth = 0;
        int labelStride = 1; ///< Only every so many columns have room for their label.
    };

    TileLayout() = default;

    /// `map` must outlive the layout.
    TileLayout(const TileMap& map, int width, const QFontMetrics& metrics);

    int height() const { return m_height; }
    int rowHeight() const { return m_rowHeight; }
    const QRectF& curve() const { return m_curve; }
    const std::vector<Block>& blocks() const { return m_blocks; }

    const TileMap::Tile& tileAt(Place place) const { return m_map->blocks[place.block].tiles[place.tile]; }
    QRectF rectOf(std::size_t block, const TileMap::Tile& tile) const;

    /// Where many tiles share a pixel, the user means the one that stands out.
    std::optional<Place> placeAt(QPointF point) const;

    /// The next tile in a direction, or the same where there is none.
    Place neighbourOf(Place place, QPoint direction) const;

private:
    const TileMap* m_map = nullptr;
    int m_rowHeight = 0;
    int m_height = 0;
    QRectF m_curve;
    std::vector<Block> m_blocks;
};

} // namespace ckpt
