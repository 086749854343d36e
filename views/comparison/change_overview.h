#pragma once

#include "model/items/comparison/merged_tree.h"
#include "views/plots/series_plot.h"

namespace ckpt {

/// The relative change of every tensor, in the order of the layers. Its items are places in `Comparison::tensors`.
class ChangeOverview : public SeriesPlot {
    Q_OBJECT

public:
    explicit ChangeOverview(QWidget* parent = nullptr);

    void setTree(SharedMergedTree tree);

private:
    void describe(int item);

    SharedMergedTree m_tree;
};

} // namespace ckpt
