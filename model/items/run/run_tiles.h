#pragma once

#include "model/items/tiles/tile_map.h"
#include "model/watch/types/run_map.h"

namespace ckpt {

/// A run's map, ready to be shown. The tiles' items are places in its cells.
struct RunTiles {
    std::shared_ptr<const watch::RunMap> map = std::make_shared<const watch::RunMap>();
    SharedTileMap tiles{};

    static RunTiles of(const watch::Series& series);
};

/// The names of the saves for an axis: without the ending that all of them share, and if they are long, the start.
QStringList axisNames(std::span<const watch::SharedSave> saves);

} // namespace ckpt
