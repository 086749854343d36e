#include "views/comparison/pair_view.h"

#include "model/items/common/display_text.h"
#include "model/items/comparison/pair_facts.h"
#include "views/comparison/pair_heat_maps.h"
#include "views/inspector/fact_views.h"
#include "views/inspector/live_histogram.h"
#include "views/inspector/plot_tools.h"
#include "views/parts/elided_label.h"
#include "views/parts/make_action.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>

namespace ckpt {

PairView::PairView(PairModel& model, QWidget* parent)
    : QWidget(parent),
      m_model(model),
      m_title(new ElidedLabel),
      m_subtitle(new ElidedLabel),
      m_tabs(new QTabBar),
      m_stack(new QStackedWidget),
      m_logScale(new QCheckBox(tr("Log scale"))),
      m_overlay(new LiveHistogram),
      m_gaps(new LiveHistogram),
      m_heatMaps(new PairHeatMaps),
      m_facts(new FactList),
      m_readOut(new ElidedLabel),
      m_figures(new FigureStrip(5)),
      m_transposeBox(new QCheckBox(tr("Transpose B")))
{
    makeActions();
    layOut();
    for (LiveHistogram* histogram : {m_overlay, m_gaps}) {
        connect(m_logScale, &QCheckBox::toggled, histogram, &HistogramPlot::setLogScale);
        connect(histogram, &Plot::readOut, m_readOut, &QLabel::setText);
    }
    connect(&model, &PairModel::ready, this, &PairView::showPair);
    connect(&model, &PairModel::failed, this, &PairView::clearPlots);
    connect(&model, &PairModel::elementDescribed, m_heatMaps, &PairHeatMaps::setPinnedText);
    connect(m_heatMaps, &PairHeatMaps::elementPinned, &model, &PairModel::describeElement);
    connect(m_heatMaps, &PairHeatMaps::readOut, m_readOut, &QLabel::setText);
    connect(m_tabs, &QTabBar::currentChanged, this, &PairView::refresh);
    connect(m_transposeBox, &QCheckBox::clicked, m_transpose, &QAction::trigger);
    refresh();
}

void PairView::makeActions()
{
    m_goToWorst = addPageAction(this, "goToWorst", {}, tr("Ctrl+G"), [this] { goToWorst(); });
    m_transpose = addAction(tr("&Transpose B"), tr("Ctrl+T"), this,
                            [this] { emit transposeWanted(*pair(), !pair()->transposed); });
    m_transpose->setCheckable(true);
    addAction(QString())->setSeparator(true);
    m_pageActions = {addAction(tr("&Histograms"), tr("Ctrl+1"), this, [this] { showPage(Page::Histograms); }),
                     addAction(tr("Heat &maps"), tr("Ctrl+2"), this, [this] { showPage(Page::HeatMaps); }),
                     addAction(tr("&Info"), tr("Ctrl+3"), this, [this] { showPage(Page::Info); })};
    m_plotActions = addPlotActions(this, m_logScale, [this]() -> Plot& { return currentPlot(); });
}

void PairView::layOut()
{
    useBaseBackground(*this);
    setAccessibleName(tr("The selected pair"));
    m_title->setObjectName("pairTitle");
    m_title->setFont(headingFont());
    m_title->setForegroundRole(QPalette::Text);
    m_worstButton = buttonFor(*m_goToWorst);
    m_transposeBox->setObjectName("transpose");
    m_transposeBox->setToolTip(tr("Reverse the axes of B before comparing this pair"));
    m_tabs->setAccessibleName(tr("Views of the pair"));
    for (const QString& name : {tr("Histograms"), tr("Heat maps"), tr("Info")})
        m_tabs->addTab(name);
    m_overlay->setObjectName("overlay");
    m_overlay->setAccessibleName(tr("Histograms of A and B"));
    m_gaps->setObjectName("gaps");
    m_gaps->setAccessibleName(tr("Histogram of B − A"));
    m_gaps->setTitle(tr("B − A"));
    m_readOut->setObjectName("pairReadOut");
    m_readOut->setForegroundRole(QPalette::Text);
    m_readOut->setContentsMargins({spacing::page, spacing::tight, spacing::page, spacing::tight});

    auto* histograms = new QWidget;
    QBoxLayout* stacked = gaplessColumn(histograms);
    stacked->addLayout(toolRow(m_logScale));
    stacked->addWidget(m_overlay, 1);
    stacked->addWidget(m_gaps, 1);
    for (QWidget* page : std::initializer_list<QWidget*>{histograms, m_heatMaps, m_facts})
        m_stack->addWidget(page);

    auto* heading = new QGridLayout;
    heading->setContentsMargins({spacing::page, spacing::wide, spacing::page, spacing::tight});
    heading->setHorizontalSpacing(spacing::wide);
    heading->setVerticalSpacing(2);
    heading->setColumnStretch(0, 1);
    heading->addWidget(m_title, 0, 0);
    heading->addWidget(m_subtitle, 1, 0);
    heading->addWidget(m_transposeBox, 0, 1, 2, 1);
    heading->addWidget(m_worstButton, 0, 2, 2, 1);
    QBoxLayout* column = gaplessColumn(this);
    column->addLayout(heading);
    column->addWidget(m_tabs);
    column->addWidget(m_stack, 1);
    column->addWidget(m_readOut);
    column->addWidget(hairline());
    column->addWidget(m_figures);
}

const TensorPair* PairView::pair() const
{
    return m_tree ? m_tree->row(m_row).tensor : nullptr;
}

bool PairView::hasPlots() const
{
    return pair() && ((pair()->a && m_tree->comparison().a.canRead(*pair()->a)) ||
                      (pair()->b && m_tree->comparison().b.canRead(*pair()->b)));
}

PairView::Page PairView::page() const
{
    return hasPlots() ? static_cast<Page>(m_tabs->currentIndex()) : Page::Info;
}

Plot& PairView::currentPlot() const
{
    if (page() == Page::HeatMaps)
        return m_heatMaps->currentPlot();
    return focusWidget() == m_gaps ? *m_gaps : *m_overlay;
}

void PairView::showPage(Page page)
{
    m_tabs->setCurrentIndex(static_cast<int>(page));
}

void PairView::refresh()
{
    m_tabs->setVisible(hasPlots());
    m_stack->setCurrentIndex(static_cast<int>(page()));
    m_readOut->clear();
    for (QAction* action : m_pageActions)
        action->setEnabled(hasPlots());
    for (QAction* action : m_plotActions)
        action->setEnabled(page() != Page::Info);

    const Difference difference = pair() ? pair()->difference.value_or(Difference()) : Difference();
    m_goToWorst->setText(difference.nonFiniteChanged > 0 ? tr("&Go to NaN or Inf") : tr("&Go to largest difference"));
    m_goToWorst->setEnabled(difference.worstPosition().has_value());
    m_gaps->setVisible(difference.maxAbs > 0);
    m_worstButton->setVisible(m_goToWorst->isEnabled());

    // It is offered where it would make the shapes agree, and where it can be undone.
    bool canTranspose = pair() && pair()->transposed;
    if (pair() && pair()->a && pair()->b && !pair()->update && pair()->change != Change::Identical) {
        const Shape shapeB = m_tree->comparison().shapeInB(*pair());
        canTranspose = canTranspose || (shapeB.size() > 1 && m_tree->comparison().shapeInA(*pair()) ==
                                                                 Shape(shapeB.rbegin(), shapeB.rend()));
    }
    m_transpose->setEnabled(canTranspose);
    m_transpose->setChecked(pair() && pair()->transposed);
    m_transposeBox->setVisible(canTranspose);
    m_transposeBox->setChecked(m_transpose->isChecked());
}

void PairView::clearPlots(const QString& reason)
{
    m_model.clear();
    m_overlay->clear(reason);
    m_gaps->clear();
    m_heatMaps->clear(reason);
}

void PairView::showRow(SharedMergedTree tree, MergedTree::RowNumber row)
{
    m_tree = std::move(tree);
    m_row = row;
    m_wantsWorst = false;

    const MergedTree::Row& shown = m_tree->row(row);
    QStringList words = {wordFor(shown), shown.value ? QString() : remarksOn(*m_tree, shown)};
    words.removeAll(QString());
    m_title->setText(displayName(m_tree->shortNameOf(shown)));
    m_subtitle->setText(row == MergedTree::root ? QString() : words.join(u" · "));
    m_title->setToolTip(plainToolTip(displayName(shown.name)));
    m_subtitle->setToolTip(plainToolTip(m_subtitle->text()));
    m_facts->setFacts(factsOf(*m_tree, shown));
    m_figures->setFigures(figuresOf(shown));
    clearPlots(tr("Reading…"));
    refresh();
    if (hasPlots())
        m_model.setPair(m_tree->comparison(), *pair());
}

void PairView::showPair()
{
    showHistograms();
    m_heatMaps->setPair(*m_model.pair());
    if (m_wantsWorst)
        goToWorst();
}

void PairView::showHistograms()
{
    const ShownPair& shown = *m_model.pair();
    std::vector<LiveHistogram::Source> sources;
    if (shown.a.tensor)
        sources.push_back({tr("A"), 0, *shown.a.tensor});
    if (shown.b.tensor)
        sources.push_back({tr("B"), 1, *shown.b.tensor});
    const bool areIntegers = std::ranges::all_of(
        sources, [](const LiveHistogram::Source& source) { return isInteger(source.tensor.dtype); });
    m_overlay->setTitle(sources.size() == 1 ? sources.front().name : tr("A and B"));
    if (shown.summary.hasFinite())
        m_overlay->setSources(std::move(sources), {shown.summary.min(), shown.summary.max()}, areIntegers);
    else
        m_overlay->clear(tr("There is no finite value."));

    if (const double reach = shown.difference.maxAbs; reach > 0)
        m_gaps->setSources({{tr("B − A"), 2, *shown.bMinusA.tensor}}, {-reach, reach}, areIntegers);
}

void PairView::goToWorst()
{
    showPage(Page::HeatMaps);
    const std::optional<ShownPair>& shown = m_model.pair();
    m_wantsWorst = !shown;
    if (shown)
        m_heatMaps->goToElement(indexAt(shown->a.tensor->shape, *shown->difference.worstPosition()));
}

} // namespace ckpt
