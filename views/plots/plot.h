#pragma once

#include "views/plots/viewport.h"

#include <QWidget>

namespace ckpt {

/// What all plots share: the theme, the mouse and the keys, and saving.
///
/// The wheel and + and - zoom, with Shift only across and with Ctrl only down. Dragging and the arrows pan.
/// A double click and 0 show everything.
class Plot : public QWidget {
    Q_OBJECT

public:
    /// The plotting library ignores a range that reaches further.
    static constexpr double largestPlottable = 1e240;

    /// A sentence over the plot, or none.
    void setMessage(const QString& message);
    QString message() const { return m_message; }

    /// Drawn in the top left corner, and so saved with the plot.
    void setTitle(const QString& title);

    /// The least room for the vertical axis, so that plots above one another line up.
    void setLeftMargin(int pixels);

    Interval visible(Qt::Orientation orientation) const { return m_viewport.visible(orientation); }
    void setVisibleRange(Qt::Orientation orientation, Interval range) { m_viewport.show(orientation, range); }
    void resetZoom() { m_viewport.showAll(); }

    /// Where a point of the data is drawn, in this widget.
    QPointF pixelOf(QPointF point) const { return m_viewport.pixelOf(point); }

    /// A PDF if the name ends so, and otherwise a PNG.
    bool save(const QString& path);

    /// Asks where, and says so if it fails.
    void saveAs();

    QSize sizeHint() const override { return {420, 260}; }
    QSize minimumSizeHint() const override { return {140, 90}; }

signals:
    void viewChanged();

    /// What is under the pointer, or nothing.
    void readOut(const QString& text);

protected:
    explicit Plot(QWidget* parent);

    QCustomPlot& canvas() const { return *m_canvas; }
    QRect dataRect() const;
    void redraw();

    /// Lets the user move along an axis, and shows all of it. `narrowest` ends the zooming.
    void setBounds(Qt::Orientation orientation, Interval bounds, double narrowest);

    void styleAxis(QCPAxis& axis) const;

    /// Puts ticks at multiples of `unit` only, at least `spacing` pixels apart, and lets `label` name them.
    void setIntegerTicks(Qt::Orientation orientation, std::function<QString(qint64)> label, int spacing,
                         qint64 unit = 1);
    void setLogarithmic(bool isLogarithmic);

    /// Names the series in the top right corner.
    void setLegend(const QList<std::pair<QString, QColor>>& entries);

    virtual void restyle() {}
    virtual void paintOver(QPainter& /*painter*/) {}
    virtual void hover(std::optional<QPointF> /*point*/) {}
    virtual void click(QPointF /*point*/) {}

    bool event(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void applyTheme();
    void fitHeading();
    void paintHeading(QPainter& painter) const;
    void paintMessage(QPainter& painter) const;

    QCustomPlot* m_canvas;
    Viewport m_viewport;
    QString m_message;
    QString m_title;
    int m_leftMargin = 0;
    QList<std::pair<QString, QColor>> m_legend;
    QPointF m_lastPixel;
    bool m_isDragging = false;
};

} // namespace ckpt
