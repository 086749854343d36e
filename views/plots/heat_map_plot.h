#pragma once

#include "model/analysis/inspect/grid.h"
#include "views/plots/plot.h"

class QCPColorMap;
class QCPColorScale;

namespace ckpt {

/// A matrix in colour, with its first row at the top. It draws the grids that it is given, and reads nothing.
class HeatMapPlot : public Plot {
    Q_OBJECT

public:
    using SharedGrid = std::shared_ptr<const Grid>;

    /// The colour bar stands to the right, or lies below.
    explicit HeatMapPlot(Qt::Orientation colorBar, QWidget* parent = nullptr);

    /// Another slice of the same axes keeps the zoom. Indices are shown counted from `firstIndex`.
    void setPlane(const Plane& plane, std::uint64_t firstIndex);
    const Plane& plane() const { return m_plane; }
    void clear();

    /// A grid of the whole plane stays behind later ones, and fills in while they are read.
    void setGrid(SharedGrid grid);
    const SharedGrid& grid() const { return m_detail.grid; }

    /// The rows and columns that would draw what is visible as finely as the screen allows.
    std::pair<BlockAxis, BlockAxis> wantedBlocks() const;

    /// A range that reaches below zero gets a diverging scale.
    void setColors(Interval range, Aggregate aggregate);

    /// Outlines a cell.
    void setCurrentCell(std::optional<MatrixCell> cell);

    /// Goes close enough to a cell for its number to show.
    void zoomTo(MatrixCell cell);

signals:
    void cellClicked(ckpt::MatrixCell cell);
    void resized();

protected:
    /// Call when the view has moved without a signal.
    void chooseLayers();

private:
    struct Layer {
        QCPColorMap* map = nullptr;
        SharedGrid grid{};
    };

    void restyle() override;
    void paintOver(QPainter& painter) override;
    void hover(std::optional<QPointF> point) override;
    void click(QPointF point) override;
    void resizeEvent(QResizeEvent* event) override;

    void setAxis(Qt::Orientation orientation, const std::vector<std::size_t>& axes, std::uint64_t length);
    void fill(const Layer& layer) const;
    double valueOf(const Grid& grid, const GridBlock& block) const;
    Stretch visibleStretch(Qt::Orientation orientation) const;
    MatrixCell cellAt(QPointF point) const;
    QRectF rectOf(Stretch rows, Stretch columns) const;
    QString textOfIndex(MatrixCell cell) const;

    Plane m_plane;
    std::uint64_t m_firstIndex = 0;
    Aggregate m_aggregate = Aggregate::Largest;
    QCPColorScale* m_scale;
    Layer m_overview;
    Layer m_detail;
    std::optional<MatrixCell> m_currentCell;
};

} // namespace ckpt
