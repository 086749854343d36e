#pragma once

#include "model/items/comparison/merged_tree.h"

#include <QTabWidget>

class QLabel;

namespace ckpt {

class ChangeOverview;
class FactList;
class TileGrid;

/// The whole of a comparison at a glance: its layers as a grid, a chart of every tensor, and the changed settings.
class ChangeSummary : public QTabWidget {
    Q_OBJECT

public:
    explicit ChangeSummary(QWidget* parent = nullptr);

    void setTree(SharedMergedTree tree);

    /// May be null.
    void setCurrentPair(const TensorPair* pair);

    void saveChart();

signals:
    /// A place in `Comparison::tensors`.
    void pairChosen(std::size_t place);

private:
    SharedMergedTree m_tree;
    QLabel* m_movedMost;
    TileGrid* m_grid;
    ChangeOverview* m_chart;
    FactList* m_settings;
};

} // namespace ckpt
