#include "views/comparison/pair_heat_maps.h"

#include "views/inspector/heat_map_controls.h"
#include "views/inspector/live_heat_map.h"
#include "views/inspector/plot_tools.h"
#include "views/inspector/slice_controls.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"

#include <QBoxLayout>

#include <cmath>

namespace ckpt {
namespace {

/// The nearest thing to a plane in a tensor of another shape.
Plane adapted(Plane plane, const ShownTensor& tensor)
{
    const Shape& shape = tensor.shape;
    if (shape.size() != plane.shape.size())
        return Plane::of(shape, tensor.conventions.axisOrder);
    plane.shape = shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        plane.index[axis] = std::min(plane.index[axis], shape[axis] - 1);
    return plane;
}

} // namespace

PairHeatMaps::PairHeatMaps(QWidget* parent)
    : QWidget(parent), m_colors(new HeatMapControls), m_slices(new SliceControls)
{
    const QStringList titles = {tr("A"), tr("B"), tr("B − A")};
    auto* maps = new QHBoxLayout;
    maps->setContentsMargins(spacing::normal, 0, 0, 0);
    for (int i = 0; i < titles.size(); ++i) {
        LiveHeatMap* map = m_maps.at(i) = new LiveHeatMap(Qt::Horizontal);
        map->setTitle(titles[i]);
        map->setAccessibleName(tr("Heat map of %1").arg(titles[i]));
        maps->addWidget(map, 1);
        connect(map, &Plot::readOut, this,
                [this](const QString& text) { emit readOut(text.isEmpty() ? m_pinned : text); });
        connect(map, &HeatMapPlot::cellClicked, this,
                [this, map](MatrixCell cell) { pin(map->plane().indexOf(cell)); });
    }
    for (LiveHeatMap* map : m_maps) {
        for (const LiveHeatMap* leader : m_maps) {
            if (leader != map)
                map->follow(*leader);
        }
    }

    QBoxLayout* column = gaplessColumn(this);
    column->addLayout(toolRow(m_colors));
    column->addLayout(maps, 1);
    column->addWidget(m_slices);

    connect(m_colors, &HeatMapControls::changed, this, &PairHeatMaps::recolor);
    connect(m_slices, &SliceControls::changed, this, &PairHeatMaps::showSlice);
}

void PairHeatMaps::clear(const QString& reason)
{
    m_pair.reset();
    m_isPinned = false;
    m_pinned.clear();
    m_slices->setEnabled(false);
    for (LiveHeatMap* map : m_maps)
        map->clearTensor(reason);
}

void PairHeatMaps::setPair(const ShownPair& pair)
{
    m_pair = pair;
    const std::optional<ShownTensor>& leader = pair.a.tensor ? pair.a.tensor : pair.b.tensor;
    m_slices->setShape(leader ? leader->shape : Shape(), leader ? leader->conventions : Conventions());
    m_slices->setEnabled(true);
    m_slices->setVisible(m_slices->hasChoices());
    recolor();
    showSlice();
}

void PairHeatMaps::showSlice()
{
    m_isPinned = false;
    m_pinned.clear();
    emit readOut({});
    const std::array sides = {&m_pair->a, &m_pair->b, &m_pair->bMinusA};
    for (std::size_t i = 0; i < sides.size(); ++i) {
        m_maps.at(i)->setCurrentCell(std::nullopt);
        if (const std::optional<ShownTensor>& tensor = sides.at(i)->tensor)
            m_maps.at(i)->setTensor(*tensor, adapted(m_slices->planeWithTiles(), *tensor));
        else
            m_maps.at(i)->clearTensor(sides.at(i)->absence);
    }
}

void PairHeatMaps::recolor()
{
    if (!m_pair)
        return;
    const Interval shared = colorRange(m_pair->summary, m_colors->clipsOutliers());
    m_maps[0]->setColors(shared, m_colors->aggregate());
    m_maps[1]->setColors(shared, m_colors->aggregate());

    const Difference& difference = m_pair->difference;
    double reach = difference.maxAbs > 0 ? difference.maxAbs : 1;
    if (m_colors->clipsOutliers() && difference.maxAbs > 0)
        reach = std::min(reach, 3 * difference.l2() / std::sqrt(static_cast<double>(difference.elements)));
    m_maps[2]->setColors({-reach, reach}, m_colors->aggregate());
}

void PairHeatMaps::pin(const Shape& element)
{
    if (!m_pair || !m_pair->bMinusA.tensor)
        return;
    for (LiveHeatMap* map : m_maps)
        map->setCurrentCell(map->plane().cellOf(element));
    m_isPinned = true;
    emit elementPinned(element);
}

void PairHeatMaps::setPinnedText(const QString& text)
{
    if (!m_isPinned) // Another slice was chosen while the element was being read.
        return;
    m_pinned = text;
    emit readOut(text);
}

void PairHeatMaps::goToElement(const Shape& element)
{
    m_slices->moveTo(element);
    m_maps.back()->zoomTo(m_maps.back()->plane().cellOf(element));
    pin(element);
}

Plot& PairHeatMaps::currentPlot() const
{
    const auto* const focused = std::ranges::find(m_maps, focusWidget());
    return focused == m_maps.end() ? *m_maps.back() : **focused;
}

} // namespace ckpt
