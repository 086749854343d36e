#include "views/comparison/change_summary.h"

#include "views/comparison/change_overview.h"
#include "views/inspector/fact_views.h"
#include "views/parts/pieces.h"
#include "views/tiles/tile_grid.h"

#include <QBoxLayout>
#include <QLabel>
#include <QTabBar>

namespace ckpt {

ChangeSummary::ChangeSummary(QWidget* parent)
    : QTabWidget(parent),
      m_movedMost(paragraph()),
      m_grid(new TileGrid(tr("Relative change of layers against kinds"))),
      m_chart(new ChangeOverview),
      m_settings(new FactList)
{
    setDocumentMode(true);
    useBaseBackground(*this);
    tabBar()->setAccessibleName(tr("Views of the comparison"));
    m_movedMost->setObjectName("movedMost");
    m_settings->setObjectName("settings");
    auto* layers = new QScrollArea;
    layers->setAccessibleName(tr("Layers"));
    QBoxLayout* column = scrollingColumn(*layers);
    column->addWidget(m_movedMost);
    column->addWidget(m_grid);
    column->addStretch(1);
    addTab(layers, tr("Layers"));
    addTab(m_chart, tr("Every tensor"));
    addTab(m_settings, tr("Changed settings"));
    connect(m_grid, &TileGrid::activated, this, &ChangeSummary::pairChosen);
    connect(m_chart, &SeriesPlot::itemClicked, this, [this](int item) { emit pairChosen(item); });
}

void ChangeSummary::setTree(SharedMergedTree tree)
{
    m_tree = std::move(tree);
    const ChangeDigest& digest = m_tree->digest();
    m_movedMost->setText(digest.movedMost);
    m_movedMost->setHidden(digest.movedMost.isEmpty());
    m_grid->setMap(digest.tiles);
    m_chart->setTree(m_tree);
    m_settings->setFacts(digest.settings);
    setTabVisible(0, m_grid->map() != nullptr);
    setTabVisible(indexOf(m_settings), !digest.settings.isEmpty());
}

void ChangeSummary::setCurrentPair(const TensorPair* pair)
{
    m_chart->setCurrentItem(pair ? static_cast<int>(m_tree->placeOf(*pair)) : -1);
    m_grid->setCurrentItem(pair ? m_tree->digest().itemOfPair[m_tree->placeOf(*pair)] : std::nullopt);
}

void ChangeSummary::saveChart()
{
    setCurrentWidget(m_chart); // It is saved at the size that it has on the screen.
    m_chart->saveAs();
}

} // namespace ckpt
