#pragma once

#include "model/items/file/overview_model.h"

#include <QScrollArea>

#include <array>

class QLabel;

namespace ckpt {

class ShareBars;
class TileGrid;

/// The first page of a checkpoint: what the model is, its layers as a grid, what stands out, and where its size is.
class OverviewPage : public QScrollArea {
    Q_OBJECT

public:
    explicit OverviewPage(OverviewModel& model, QWidget* parent = nullptr);

signals:
    void weightChosen(ckpt::NodeId weight);

private:
    QWidget* makeGridHeading();
    void refresh();
    void showStandouts(const Overview& overview);
    void choose(std::size_t cell);

    OverviewModel& m_model;
    QLabel* m_headline;
    QLabel* m_training;
    QWidget* m_gridHeading;
    TileGrid* m_grid;
    QLabel* m_standouts;
    std::array<ShareBars*, 3> m_shares;
};

} // namespace ckpt
