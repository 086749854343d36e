#include "views/run/run_map_view.h"

#include "model/items/common/display_text.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"
#include "views/tiles/tile_grid.h"

#include <QBoxLayout>
#include <QLabel>

namespace ckpt {

RunMapView::RunMapView(const WatchedFolder& folder, QWidget* parent)
    : QScrollArea(parent),
      m_folder(folder),
      m_firstFault(paragraph({}, strongFont())),
      m_hint(quietParagraph()),
      m_grid(new TileGrid(tr("Relative change of layers against saves")))
{
    setAccessibleName(tr("Map of the run"));
    m_firstFault->setObjectName("firstFault");
    QBoxLayout* column = scrollingColumn(*this);
    column->addWidget(m_firstFault);
    column->addWidget(m_hint);
    column->addWidget(m_grid);
    column->addStretch(1);
    connect(&folder, &WatchedFolder::timelineChanged, this, &RunMapView::refresh);
    connect(m_grid, &TileGrid::activated, this, [this](std::size_t item) {
        const watch::RunMap& map = *m_folder.course().map;
        const std::size_t save = map.cells.at(item).save;
        emit stepChosen(map.saveBefore(save), map.saves[save]);
    });
    refresh();
}

void RunMapView::refresh()
{
    m_firstFault->setText(toQString(m_folder.course().map->firstFault()));
    m_firstFault->setHidden(m_firstFault->text().isEmpty());
    m_grid->setMap(m_folder.course().tiles);
    m_grid->setVisible(m_grid->map() != nullptr);
    m_hint->setText(m_grid->map() ? tr("Relative change since the save before. Click a tile to compare the two.")
                                  : tr("No weights have been read yet."));
}

} // namespace ckpt
