#pragma once

#include "model/items/file/document.h"
#include "model/items/tiles/tile_map.h"

#include <QTimer>

namespace ckpt {

/// The overview of an open checkpoint, kept up with its scan.
class OverviewModel : public QObject {
    Q_OBJECT

public:
    /// `document` must outlive the model.
    explicit OverviewModel(const Document& document, QObject* parent = nullptr);
    ~OverviewModel() override;

    /// Both are null until the engine has answered. The tiles' items are places in `Overview::figures`.
    const SharedOverview& overview() const { return m_overview; }
    const SharedTileMap& tiles() const { return m_tiles; }

    void setMeasure(Measure measure);

signals:
    void changed();
    void failed(const QString& reason);

private:
    void fetch();
    void layOut(const SharedOverview& overview);
    void adopt(SharedOverview overview, SharedTileMap tiles);

    const Document& m_document;
    Measure m_measure = Measure::RootMeanSquare;
    SharedOverview m_overview;
    SharedTileMap m_tiles;
    QTimer m_pause; ///< Between requests, which would otherwise slow the scan.
    Job m_fetching;
    Job m_layingOut;
};

} // namespace ckpt
