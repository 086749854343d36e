#pragma once

#include "model/analysis/inspect/plane.h"
#include "model/items/comparison/pair_model.h"

#include <QWidget>

namespace ckpt {

class HeatMapControls;
class LiveHeatMap;
class Plot;
class SliceControls;

/// A, B and B − A side by side. They share their slice and their zoom, and A and B their colours.
class PairHeatMaps : public QWidget {
    Q_OBJECT

public:
    explicit PairHeatMaps(QWidget* parent = nullptr);

    void setPair(const ShownPair& pair);
    void clear(const QString& reason);

    /// Goes to its slice, zooms in on it, and reads out its exact values.
    void goToElement(const Shape& element);

    /// In answer to `elementPinned`.
    void setPinnedText(const QString& text);

    /// The one with the focus, or else B − A.
    Plot& currentPlot() const;

signals:
    void elementPinned(const ckpt::Shape& element);
    void readOut(const QString& text);

private:
    void showSlice();
    void recolor();
    void pin(const Shape& element);

    std::optional<ShownPair> m_pair;
    std::array<LiveHeatMap*, 3> m_maps{};
    HeatMapControls* m_colors;
    SliceControls* m_slices;
    bool m_isPinned = false;
    QString m_pinned; ///< Read out whenever the pointer is over nothing.
};

} // namespace ckpt
