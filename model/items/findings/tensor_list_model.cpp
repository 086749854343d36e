#include "model/items/findings/tensor_list_model.h"

#include "model/items/common/display_text.h"

namespace ckpt {

void TensorListModel::setTensors(SharedManifest checkpoint, std::vector<TensorId> tensors)
{
    if (checkpoint == m_checkpoint && tensors == m_tensors)
        return;
    beginResetModel();
    m_checkpoint = std::move(checkpoint);
    m_tensors = std::move(tensors);
    endResetModel();
}

int TensorListModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_tensors.size());
}

QVariant TensorListModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    const QString path = displayName(m_checkpoint->pathOf(nodeAt(index.row())));
    return role == Qt::ToolTipRole ? plainToolTip(path) : path;
}

} // namespace ckpt
