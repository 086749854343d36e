#include "model/analysis/overview/standouts.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace ckpt {
namespace {

constexpr std::size_t fewestSiblings = 4;
constexpr std::size_t mostStandouts = 6;

/// From 1 on, it stands out.
double distanceOf(Measure measure, double value, double usual)
{
    if (measure == Measure::Zeros)
        return std::abs(value - usual) / 0.25;
    if (value == 0 || usual == 0)
        return 0; // The share of zeros tells of that.
    const double logRatio = std::log(value / usual);
    return measure == Measure::Largest ? logRatio / std::log(10) : std::abs(logRatio) / std::log(4);
}

} // namespace

std::vector<Overview::Standout> standoutsIn(const Overview& overview)
{
    std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> siblings;
    for (std::size_t place = 0; place < overview.figures.size(); ++place) {
        const LayerMap::Cell& cell = overview.layers.cells()[place];
        if (overview.layers.stacks()[cell.stack].repeats() && overview.figures[place][Measure::Largest])
            siblings[{cell.stack, cell.kind}].push_back(place);
    }

    std::multimap<double, Overview::Standout, std::greater<>> found;
    for (auto& [kind, cells] : siblings) {
        for (const Measure measure : {Measure::RootMeanSquare, Measure::Largest, Measure::Zeros}) {
            const auto valueOf = [&](std::size_t cell) { return *overview.figures[cell][measure]; };
            std::ranges::sort(cells, {}, valueOf);
            const double usual = valueOf(cells[cells.size() / 2]);
            for (const std::size_t cell : cells) {
                if (const double distance = distanceOf(measure, valueOf(cell), usual);
                    distance >= 1 && cells.size() >= fewestSiblings)
                    found.emplace(distance, Overview::Standout{cell, measure, usual});
            }
        }
    }

    std::vector<Overview::Standout> standouts;
    for (const auto& [distance, standout] : found) {
        if (standouts.size() < mostStandouts &&
            std::ranges::count(standouts, standout.cell, &Overview::Standout::cell) == 0)
            standouts.push_back(standout);
    }
    return standouts;
}

} // namespace ckpt
