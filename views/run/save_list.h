#pragma once

#include "model/items/run/save_list_model.h"

#include <QTreeView>

namespace ckpt {

/// The checkpoints of a run. Scrolled to its end, it stays there as new ones arrive.
class SaveList : public QTreeView {
    Q_OBJECT

public:
    explicit SaveList(SaveListModel& model, QWidget* parent = nullptr);

    /// In the order of the list.
    std::vector<watch::SharedSave> selectedSaves() const;

    /// With `keepOthers`, one that is already selected is let go.
    void selectSave(watch::SaveId id, bool keepOthers = false);

private:
    SaveListModel& m_model;
    int m_scrollEnd = 0;
};

} // namespace ckpt
