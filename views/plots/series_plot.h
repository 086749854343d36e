#pragma once

#include "model/items/common/tone.h"
#include "views/plots/plot.h"

namespace ckpt {

/// Lines or bars over a row of items, such as layers or epochs. Item `i` stands at x = i, and can be clicked.
class SeriesPlot : public Plot {
    Q_OBJECT

public:
    enum class Style : std::uint8_t { Line, Bars };

    struct Series {
        QString name{}; ///< For the legend. With none, it is not listed.
        Style style = Style::Line;
        std::vector<double> values{}; ///< One for each item; NaN leaves a gap.
        int color = 0;                ///< For `seriesColor`, unless there is a tone.
        std::optional<Tone> tone{};
    };

    /// Flags some items along the top edge.
    struct Markers {
        QString name{};
        Tone tone = Tone::Bad;
        std::vector<int> items{};
    };

    struct Chart {
        int itemCount = 0;
        std::function<QString(int item)> labelOf{}; ///< For the axis. Without it, items are numbered.
        std::vector<Series> series{};
        std::vector<Markers> markers{};
        bool isLogarithmic = false;
        std::optional<Interval> range{}; ///< Without it, the axis fits the values.
    };

    explicit SeriesPlot(QWidget* parent = nullptr);

    /// The zoom stays if the number of items does.
    void setChart(Chart chart);
    const Chart& chart() const { return m_chart; }

    /// Highlights an item, or none for -1. The left and right arrows move it, and count as clicks.
    void setCurrentItem(int item);
    int currentItem() const { return m_currentItem; }

signals:
    void itemClicked(int item);
    void itemHovered(int item); ///< -1 once the pointer leaves.

private:
    void restyle() override;
    void paintOver(QPainter& painter) override;
    void hover(std::optional<QPointF> point) override;
    void click(QPointF point) override;
    void keyPressEvent(QKeyEvent* event) override;

    void addSeries(const Series& series, const QColor& color, double floor);
    Interval fittedRange() const;
    int itemNear(double x) const;

    Chart m_chart;
    int m_currentItem = -1;
    int m_hoveredItem = -1;
};

} // namespace ckpt
