#pragma once

#include "model/analysis/structure/layer_map.h"
#include "model/analysis/structure/shading.h"
#include "model/items/common/tone.h"

#include <QPointF>
#include <QStringList>

#include <functional>
#include <memory>
#include <optional>

namespace ckpt {

/// Figures to be shown as a grid of shaded tiles. It is made in a job, and never changes.
struct TileMap {
    struct Figure {
        std::optional<double> value{}; ///< Empty where it is not known.
        Tone mark = Tone::Neutral;
    };

    struct Tile {
        int row = 0;
        int column = 0;
        std::size_t item = 0; ///< What it stands for, in the terms of whoever made the map.
        Figure figure{};
    };

    struct Block {
        QString title{};
        QStringList rows{};
        QStringList columns{};
        std::vector<Tile> tiles{}; ///< By row, then by column.
    };

    std::vector<Block> blocks{};
    Shading shading{};
    QString zeroLabel{}; ///< What a value of zero means.

    /// A line above the first block. Column `i` spans x from `i` to `i + 1`, and a y of NaN is marked.
    QString curveTitle{};
    QList<QPointF> curve{};

    /// Plain text.
    std::function<QString(std::size_t item)> describe{};

    /// Its items are places in `layers.cells()`.
    static TileMap of(const LayerMap& layers, const std::function<Figure(std::size_t cell)>& figureOf);

    /// Puts the tiles in order, and fits the shading to those that are not marked as bad.
    void arrange();
};

using SharedTileMap = std::shared_ptr<const TileMap>;

} // namespace ckpt
