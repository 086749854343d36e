#pragma once

#include "model/core/manifest.h"

#include <QAbstractListModel>

namespace ckpt {

/// The paths of some tensors, such as those of one finding.
class TensorListModel : public QAbstractListModel {
    Q_OBJECT

public:
    using QAbstractListModel::QAbstractListModel;

    void setTensors(SharedManifest checkpoint, std::vector<TensorId> tensors);

    /// The tensor's main name.
    NodeId nodeAt(int row) const { return m_checkpoint->tensor(m_tensors[row]).mainName; }

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;

private:
    SharedManifest m_checkpoint;
    std::vector<TensorId> m_tensors;
};

} // namespace ckpt
