#pragma once

#include "model/items/values/shown_tensor.h"

#include <QObject>

namespace ckpt {

/// One plane of a tensor, read at the resolution that a heat map asks for.
class GridModel : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    void setTensor(ShownTensor tensor, Plane plane);
    void clear();
    bool hasTensor() const { return m_tensor.has_value(); }

    /// Does nothing if these are the blocks that were last asked for.
    void fetch(const BlockAxis& rows, const BlockAxis& columns);
    bool isFetching() const { return m_fetching.isRunning(); }

signals:
    void fetched(const std::shared_ptr<const ckpt::Grid>& grid);
    void failed(const QString& reason);

private:
    std::optional<ShownTensor> m_tensor;
    Plane m_plane;
    std::optional<std::pair<BlockAxis, BlockAxis>> m_lastRequest;
    Job m_fetching;
};

} // namespace ckpt
