#include "model/items/run/run_tiles.h"

#include "model/items/common/display_text.h"

#include <QCoreApplication>

#include <algorithm>

namespace ckpt {
namespace {

struct RunWords {
    Q_DECLARE_TR_FUNCTIONS(RunTiles)
};

QString describeCourse(const watch::RunMap& map, std::size_t item)
{
    const watch::RunMap::Cell& cell = map.cells[item];
    const watch::Save& save = *map.saves[cell.save];
    QStringList lines = {
        RunWords::tr("%1 in %2").arg(displayName(map.layers[cell.layer]), displayName(save.candidate.name))};
    if (cell.change)
        lines << RunWords::tr("Relative change since %1: %2")
                     .arg(displayName(map.saveBefore(cell.save)->candidate.name), numberText(*cell.change, 3));
    if (cell.isDoubted)
        lines << toQString(save.headline);
    if (save.isGone)
        lines << RunWords::tr("It is no longer on disk.");
    return lines.join(u'\n');
}

} // namespace

RunTiles RunTiles::of(const watch::Series& series)
{
    const auto map = std::make_shared<const watch::RunMap>(watch::runMapOf(series));
    TileMap::Block block = {.columns = axisNames(map->saves)};
    for (const std::string& layer : map->layers)
        block.rows << displayName(layer);
    block.tiles.reserve(map->cells.size());
    for (std::size_t item = 0; item < map->cells.size(); ++item) {
        const watch::RunMap::Cell& cell = map->cells[item];
        block.tiles.push_back({static_cast<int>(cell.layer),
                               static_cast<int>(cell.save),
                               item,
                               {cell.change, cell.isDoubted ? Tone::Bad : Tone::Neutral}});
    }
    TileMap tiles = {.zeroLabel = RunWords::tr("unchanged"),
                     .curveTitle = RunWords::tr("Loss"),
                     .describe = [map](std::size_t item) { return describeCourse(*map, item); }};
    tiles.blocks.push_back(std::move(block));
    for (const auto& [position, loss] : map->losses)
        tiles.curve << QPointF(position, loss);
    tiles.arrange();
    return {map, std::make_shared<const TileMap>(std::move(tiles))};
}

QStringList axisNames(std::span<const watch::SharedSave> saves)
{
    QStringList names;
    for (const watch::SharedSave& save : saves)
        names << displayName(save->candidate.name);
    const QString first = names.value(0);
    for (const QChar separator : {u'/', u'.'}) {
        const QString ending = first.mid(std::max<qsizetype>(first.lastIndexOf(separator), 0));
        if (ending != first && std::ranges::all_of(names, [&](const QString& name) { return name.endsWith(ending); })) {
            for (QString& name : names)
                name.chop(ending.size());
            break;
        }
    }
    // An axis has room for "epoch_10", but of "checkpoint-10500" only for the number.
    constexpr qsizetype roomOnAxis = 12;
    const QString start =
        first.left(std::ranges::find_if(first, [](QChar each) { return each.isDigit(); }) - first.begin());
    const auto goesOn = [&](const QString& name) { return name.startsWith(start) && name != start; };
    if (!names.isEmpty() && names.last().size() >= roomOnAxis && std::ranges::all_of(names, goesOn)) {
        for (QString& name : names)
            name.remove(0, start.size());
    }
    return names;
}

} // namespace ckpt
