#pragma once

#include "views/plots/plot.h"

namespace ckpt {

/// One histogram, or several over one another on the same bins. It draws what it is given, and counts nothing.
class HistogramPlot : public Plot {
    Q_OBJECT

public:
    struct Series {
        QString name;
        int color = 0; ///< For `seriesColor`.
        Histogram histogram;
    };

    struct Mark {
        double place = 0;
        QString label;
    };

    explicit HistogramPlot(QWidget* parent = nullptr);

    /// Starts afresh, with nothing drawn. Without a range it has no axes either.
    void reset(std::optional<Interval> range, bool ofIntegers = false);

    void setSeries(std::vector<Series> series);
    const std::vector<Series>& series() const { return m_series; }

    void setMarks(std::vector<Mark> marks);
    void setLogScale(bool isLogarithmic);

private:
    void restyle() override;
    void paintOver(QPainter& painter) override;
    void hover(std::optional<QPointF> point) override;
    void fitDigits();
    QString describeBin(std::size_t bin) const;

    std::vector<Series> m_series;
    std::vector<Mark> m_marks;
    std::optional<std::size_t> m_hoveredBin;
    bool m_isLogarithmic = false;
    bool m_ofIntegers = false;
};

} // namespace ckpt
