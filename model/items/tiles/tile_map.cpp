#include "model/items/tiles/tile_map.h"

#include "model/items/common/display_text.h"

#include <algorithm>

namespace ckpt {
namespace {

QStringList labelsOf(std::span<const std::string> names)
{
    QStringList labels(std::ssize(names));
    std::ranges::transform(names, labels.begin(), displayName);
    return labels;
}

} // namespace

TileMap TileMap::of(const LayerMap& layers, const std::function<Figure(std::size_t cell)>& figureOf)
{
    // Repeated layers run across: there are many, and their numbers need less room than the names of the kinds.
    TileMap map;
    for (const LayerMap::Stack& stack : layers.stacks()) {
        map.blocks.push_back({displayName(stack.name), labelsOf(stack.repeats() ? stack.kinds : stack.layers),
                              labelsOf(stack.repeats() ? stack.layers : stack.kinds)});
    }
    for (std::size_t item = 0; item < layers.cells().size(); ++item) {
        const LayerMap::Cell& cell = layers.cells()[item];
        Tile tile = {static_cast<int>(cell.layer), static_cast<int>(cell.kind), item, figureOf(item)};
        if (layers.stacks()[cell.stack].repeats())
            std::swap(tile.row, tile.column);
        map.blocks[cell.stack].tiles.push_back(tile);
    }
    map.arrange();
    return map;
}

void TileMap::arrange()
{
    std::erase_if(blocks, [](const Block& block) { return block.tiles.empty(); });
    std::vector<double> values;
    for (Block& block : blocks) {
        std::ranges::sort(block.tiles, {}, [](const Tile& tile) { return std::pair(tile.row, tile.column); });
        for (const Tile& tile : block.tiles) {
            if (tile.figure.value && tile.figure.mark != Tone::Bad)
                values.push_back(*tile.figure.value);
        }
    }
    shading = Shading(values);
}

} // namespace ckpt
