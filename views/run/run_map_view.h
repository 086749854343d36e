#pragma once

#include "model/items/run/watched_folder.h"

#include <QScrollArea>

class QLabel;

namespace ckpt {

class TileGrid;

/// How far each layer moved from save to save, under the loss.
class RunMapView : public QScrollArea {
    Q_OBJECT

public:
    explicit RunMapView(const WatchedFolder& folder, QWidget* parent = nullptr);

signals:
    /// `before` is null for the first save.
    void stepChosen(const ckpt::watch::SharedSave& before, const ckpt::watch::SharedSave& save);

private:
    void refresh();

    const WatchedFolder& m_folder;
    QLabel* m_firstFault;
    QLabel* m_hint;
    TileGrid* m_grid;
};

} // namespace ckpt
