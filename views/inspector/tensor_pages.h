#pragma once

#include "model/analysis/statistics/summary.h"
#include "model/items/values/node_facts.h"
#include "model/items/values/shown_tensor.h"

#include <QWidget>

class QCheckBox;
class QLabel;
class QStackedWidget;
class QTabBar;

namespace ckpt {

class FactList;
class FigureStrip;
class HealthPage;
class HeatMapControls;
class LiveHeatMap;
class LiveHistogram;
class SliceControls;
class ValueTable;

/// The ways to look at a tensor that has values, as tabs above its figures.
class TensorPages : public QWidget {
    Q_OBJECT

public:
    enum class Page : std::uint8_t { Histogram, HeatMap, Values, Info, Health };

    explicit TensorPages(QWidget* parent = nullptr);

    /// While the values are being read.
    void showFacts(const Facts& facts, const QString& status);
    void showTensor(ShownTensor tensor, const Summary& summary);

    void showPage(Page page);
    void showFirstNonFinite();

private:
    void layOut();
    void makeActions();
    Page page() const;
    void offerPages();
    bool hasNonFinite() const { return m_tensor && m_summary.finite() < m_summary.count(); }
    void showHistogram();
    void showQuantiles(const std::vector<double>& quantiles);
    void showSlice();
    void showElement(const Shape& element);
    void goToElement(const Shape& element);
    void recolor();
    void refresh();
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

    std::optional<ShownTensor> m_tensor;
    Summary m_summary;
    bool m_wantsQuantiles = false;
    Page m_chosenPage = Page::Histogram; ///< It is shown for each tensor that has it.

    QTabBar* m_tabs;
    QStackedWidget* m_stack;
    LiveHistogram* m_histogram;
    QCheckBox* m_logScale;
    FigureStrip* m_quantiles;
    LiveHeatMap* m_heatMap;
    HeatMapControls* m_colors;
    ValueTable* m_values;
    FactList* m_facts;
    HealthPage* m_health;
    SliceControls* m_slices;
    QLabel* m_readOut;
    FigureStrip* m_figures;

    QList<QAction*> m_plotActions;
    QAction* m_nextNonFinite = nullptr;
    QAction* m_copyValues = nullptr;
};

} // namespace ckpt
