#pragma once

#include "views/tiles/tile_layout.h"

class QPainter;
class QPalette;

namespace ckpt {

/// The legend, the curve, and the rows that reach into `exposed`.
void paintTiles(QPainter& painter, const TileMap& map, const TileLayout& layout, const QPalette& palette,
                const QRect& exposed);

} // namespace ckpt
