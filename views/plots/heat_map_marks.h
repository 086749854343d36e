#pragma once

#include "model/analysis/inspect/grid.h"

#include <QPalette>
#include <QRectF>

#include <functional>

class QPainter;

namespace ckpt {

/// Magenta, which no colour scale or theme uses.
constexpr QRgb nonFiniteColor = 0xFF1FD6;

/// What is drawn over the colours of a heat map.
struct HeatMapMarks {
    QPainter& painter;
    const QPalette& palette;
    QRectF area;
    std::function<QRectF(Stretch rows, Stretch columns)> rectOf;

    /// Lines across the rows or the columns in `shown`, after every `tile` of them.
    void paintTileBorders(Qt::Orientation lines, std::uint64_t tile, Stretch shown) const;

    /// Only where each block is one element, and has room for its number.
    void paintNumbers(const Grid& grid, const std::function<QRgb(double)>& colorOf) const;

    /// A block of two pixels is easy to miss, so a few of them each get a ring.
    void paintNonFinite(const Grid& grid) const;

    void paintOutline(MatrixCell cell) const;
};

} // namespace ckpt
