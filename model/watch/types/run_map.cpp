#include "model/watch/types/run_map.h"

#include "model/analysis/structure/layer_map.h"
#include "model/core/text.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

namespace ckpt::watch {
namespace {

/// Which layer each weight of a run is in, by the names in its fullest save.
class LayerIndex {
public:
    explicit LayerIndex(const Save& save)
    {
        std::vector<std::string> names;
        for (std::size_t i = 0; i < save.figures.size(); ++i) {
            if (isWeight(save.figures[i].role))
                names.push_back((*save.names)[i]);
        }
        const LayerMap map(names);
        const LayerMap::Cell* last = nullptr;
        for (const LayerMap::Cell& cell : map.cells()) {
            if (!last || last->stack != cell.stack || last->layer != cell.layer)
                m_layers.push_back(map.layerNameOf(cell));
            for (const std::size_t member : cell.members)
                m_layerOfName.emplace(names[member], m_layers.size() - 1);
            last = &cell;
        }
    }

    const std::vector<std::string>& layers() const { return m_layers; }

    /// For each name, or `layers().size()` where it is no weight. It is worked out once for a shared list.
    const std::vector<std::size_t>& layersOf(const TensorNames& names)
    {
        std::vector<std::size_t>& layers = m_byList[names.get()];
        for (std::size_t i = layers.size(); i < names->size(); ++i) {
            const auto entry = m_layerOfName.find((*names)[i]);
            layers.push_back(entry == m_layerOfName.end() ? m_layers.size() : entry->second);
        }
        return layers;
    }

private:
    std::vector<std::string> m_layers;
    std::unordered_map<std::string, std::size_t> m_layerOfName;
    std::map<const void*, std::vector<std::size_t>> m_byList;
};

struct LayerSums {
    long double squares = 0;
    std::optional<long double> squaredDistances{};
    bool isDoubted = false;
};

std::vector<LayerSums> sumsOf(const Save& save, bool isMeasured, LayerIndex& index)
{
    std::vector<LayerSums> sums(index.layers().size() + 1);
    const std::vector<std::size_t>& layers = index.layersOf(save.names);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        LayerSums& layer = sums[layers[i]];
        const long double norm = save.figures[i].norm;
        layer.squares += norm * norm;
        layer.isDoubted = layer.isDoubted || save.figures[i].isDoubted;
        if (const long double distance = isMeasured ? save.movement->distances[i] : NAN; !std::isnan(distance))
            layer.squaredDistances = layer.squaredDistances.value_or(0) + distance * distance;
    }
    sums.pop_back();
    return sums;
}

std::vector<RunMap::Loss> lossesOf(const std::vector<SharedSave>& saves)
{
    std::span<const LoggedLoss> log;
    for (const SharedSave& save : saves)
        log = save->losses.empty() ? log : save->losses;
    std::vector<RunMap::Loss> losses;
    std::uint64_t from = 0;
    for (std::size_t place = 0; place < saves.size(); ++place) {
        const std::uint64_t to = std::max(from, saves[place]->step.value_or(0));
        for (const auto& [step, loss] : log) {
            if (step > from && step <= to)
                losses.push_back(
                    {static_cast<double>(place) + static_cast<double>(step - from) / static_cast<double>(to - from),
                     loss});
        }
        from = to;
    }
    return losses;
}

} // namespace

SharedSave RunMap::saveBefore(std::size_t save) const
{
    while (save > 0) {
        if (saves[--save]->hasValues())
            return saves[save];
    }
    return nullptr;
}

std::string RunMap::firstFault() const
{
    const auto first = std::ranges::find_if(cells, &Cell::isDoubted);
    std::vector<std::string> names;
    for (auto cell = first; cell != cells.end() && cell->save == first->save; ++cell) {
        if (cell->isDoubted)
            names.push_back(printable(layers[cell->layer]));
    }
    return names.empty() ? std::string()
                         : "It first goes wrong in " + printable(saves[first->save]->candidate.name) + ", in " +
                               listInWords(names, 3) + ".";
}

RunMap runMapOf(const Series& series)
{
    if (series.saves.empty())
        return {};
    LayerIndex index(*std::ranges::max(series.saves, {}, [](const SharedSave& save) { return save->figures.size(); }));
    RunMap map = {.saves = series.saves, .layers = index.layers(), .losses = lossesOf(series.saves)};
    std::vector<LayerSums> before;
    for (std::size_t place = 0; place < map.saves.size(); ++place) {
        const Save& save = *map.saves[place];
        const SharedSave previous = map.saveBefore(place);
        std::vector<LayerSums> sums =
            sumsOf(save, previous && save.movement && save.movement->since == previous->id, index);
        for (std::size_t layer = 0; layer < sums.size(); ++layer) {
            RunMap::Cell cell = {.layer = layer, .save = place, .isDoubted = sums[layer].isDoubted};
            if (const std::optional<long double>& moved = sums[layer].squaredDistances)
                cell.change = *moved == 0 ? 0 : static_cast<double>(std::sqrt(*moved / before[layer].squares));
            map.cells.push_back(cell);
        }
        if (save.hasValues())
            before = std::move(sums);
    }
    return map;
}

} // namespace ckpt::watch
