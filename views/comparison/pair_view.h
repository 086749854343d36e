#pragma once

#include "model/items/comparison/merged_tree.h"
#include "model/items/comparison/pair_model.h"

#include <QWidget>

class QCheckBox;
class QLabel;
class QPushButton;
class QStackedWidget;
class QTabBar;

namespace ckpt {

class FactList;
class FigureStrip;
class LiveHistogram;
class PairHeatMaps;
class Plot;

/// The histograms, heat maps and facts of one row of a comparison.
class PairView : public QWidget {
    Q_OBJECT

public:
    explicit PairView(PairModel& model, QWidget* parent = nullptr);

    void showRow(SharedMergedTree tree, MergedTree::RowNumber row);

signals:
    void transposeWanted(const ckpt::TensorPair& pair, bool isTransposed);

private:
    enum class Page : std::uint8_t { Histograms, HeatMaps, Info };

    void makeActions();
    void layOut();
    const TensorPair* pair() const;
    bool hasPlots() const;
    Page page() const;
    Plot& currentPlot() const;
    void showPage(Page page);
    void clearPlots(const QString& reason);
    void showPair();
    void showHistograms();
    void goToWorst();
    void refresh();

    PairModel& m_model;
    SharedMergedTree m_tree;
    MergedTree::RowNumber m_row = MergedTree::root;
    bool m_wantsWorst = false;

    QLabel* m_title;
    QLabel* m_subtitle;
    QTabBar* m_tabs;
    QStackedWidget* m_stack;
    QCheckBox* m_logScale;
    LiveHistogram* m_overlay;
    LiveHistogram* m_gaps;
    PairHeatMaps* m_heatMaps;
    FactList* m_facts;
    QLabel* m_readOut;
    FigureStrip* m_figures;
    QPushButton* m_worstButton = nullptr;
    QCheckBox* m_transposeBox;

    QAction* m_goToWorst = nullptr;
    QAction* m_transpose = nullptr;
    QList<QAction*> m_pageActions;
    QList<QAction*> m_plotActions;
};

} // namespace ckpt
