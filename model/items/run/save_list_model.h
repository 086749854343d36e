#pragma once

#include "model/items/common/tone.h"
#include "model/items/run/watched_folder.h"

#include <QAbstractTableModel>

namespace ckpt {

/// The checkpoints of a watched folder, in natural order. Rows come and go one by one, so a selection lasts.
class SaveListModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : int { NameColumn, VerdictColumn, StepColumn, SizeColumn, SavedColumn, ColumnCount };

    enum Role : int {
        ToneRole = Qt::UserRole, ///< Of the verdict, once there is one.
        IsLastHealthyRole,
    };

    /// `folder` must outlive the model.
    explicit SaveListModel(const WatchedFolder& folder, QObject* parent = nullptr);

    const watch::SharedSave& saveAt(int row) const { return m_saves[row]; }

    /// Invalid for one that is gone.
    QModelIndex indexOfSave(watch::SaveId id) const;

    bool hasSteps() const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role = Qt::DisplayRole) const override;

private:
    void update();
    void removeAllBut(const std::vector<watch::SharedSave>& saves);
    QString textOf(const watch::Save& save, int column) const;

    const WatchedFolder& m_folder;
    std::vector<watch::SharedSave> m_saves;
};

} // namespace ckpt
