#include "views/inspector/tensor_pages.h"

#include "model/items/common/display_text.h"
#include "views/inspector/fact_views.h"
#include "views/inspector/health_page.h"
#include "views/inspector/heat_map_controls.h"
#include "views/inspector/live_heat_map.h"
#include "views/inspector/live_histogram.h"
#include "views/inspector/plot_tools.h"
#include "views/inspector/slice_controls.h"
#include "views/inspector/value_table.h"
#include "views/parts/elided_label.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"

#include <QAction>
#include <QBoxLayout>
#include <QCheckBox>
#include <QStackedWidget>
#include <QTabBar>

#include <utility>

namespace ckpt {
namespace {

constexpr std::array quantileShares = {0.01, 0.25, 0.5, 0.75, 0.99};

/// The order in which their labels claim room on the plot.
constexpr std::array quantilePriorities = {2, 0, 4, 1, 3};

Facts quantileFigures(std::span<const double> quantiles)
{
    Facts figures;
    for (std::size_t i = 0; i < quantileShares.size(); ++i) {
        const double share = quantileShares.at(i);
        figures.append({share == 0.5 ? TensorPages::tr("Median") : TensorPages::tr("%1%").arg(100 * share),
                        quantiles.empty() ? noFigure() : numberText(quantiles[i], 3)});
    }
    return figures;
}

QWidget* pageOf(QWidget* controls, QWidget* plot)
{
    auto* page = new QWidget;
    QBoxLayout* column = gaplessColumn(page);
    column->addLayout(toolRow(controls));
    column->addWidget(plot, 1);
    return page;
}

} // namespace

TensorPages::TensorPages(QWidget* parent)
    : QWidget(parent),
      m_tabs(new QTabBar),
      m_stack(new QStackedWidget),
      m_histogram(new LiveHistogram),
      m_logScale(new QCheckBox(tr("Log scale"))),
      m_quantiles(new FigureStrip(quantileShares.size())),
      m_heatMap(new LiveHeatMap(Qt::Vertical)),
      m_colors(new HeatMapControls),
      m_values(new ValueTable),
      m_facts(new FactList),
      m_health(new HealthPage),
      m_slices(new SliceControls),
      m_readOut(new ElidedLabel),
      m_figures(new FigureStrip(4))
{
    layOut();
    makeActions();
    connect(m_tabs, &QTabBar::currentChanged, this, [this] { showPage(page()); });
    connect(m_logScale, &QCheckBox::toggled, m_histogram, &HistogramPlot::setLogScale);
    DistributionModel* distribution = &m_histogram->model();
    connect(distribution, &DistributionModel::histogramsFetched, this, [this, distribution] {
        if (std::exchange(m_wantsQuantiles, false)) // Quantiles take longer than the bars, so the bars go first.
            distribution->fetchQuantiles(quantileShares);
    });
    connect(distribution, &DistributionModel::quantilesFetched, this, &TensorPages::showQuantiles);
    connect(distribution, &DistributionModel::quantilesFailed, m_readOut, &QLabel::setText);
    connect(m_colors, &HeatMapControls::changed, this, &TensorPages::recolor);
    connect(m_slices, &SliceControls::changed, this, &TensorPages::showSlice);
    connect(m_values, &ValueTable::elementWanted, this, &TensorPages::goToElement);
    connect(m_heatMap, &HeatMapPlot::cellClicked, this,
            [this](MatrixCell cell) { showElement(m_heatMap->plane().indexOf(cell)); });
    connect(m_histogram, &Plot::readOut, m_readOut, &QLabel::setText);
    connect(m_heatMap, &Plot::readOut, m_readOut, &QLabel::setText);
    connect(m_values, &ValueTable::readOut, m_readOut, &QLabel::setText);
    showFacts({}, {});
}

void TensorPages::layOut()
{
    m_tabs->setAccessibleName(tr("Views of the tensor"));
    for (const QString& name : {tr("Histogram"), tr("Heat map"), tr("Values"), tr("Info"), tr("Health")})
        m_tabs->addTab(name);
    m_logScale->setObjectName("logScale");
    m_quantiles->setObjectName("quantiles");
    m_quantiles->setAccessibleName(tr("Quantiles"));
    m_figures->setObjectName("figures");
    m_readOut->setObjectName("readOut");
    m_readOut->setContentsMargins({spacing::page, spacing::tight, spacing::page, spacing::tight});

    m_stack->addWidget(pageOf(m_logScale, m_histogram));
    m_stack->addWidget(pageOf(m_colors, m_heatMap));
    m_stack->addWidget(m_values);
    m_stack->addWidget(m_facts);
    m_stack->addWidget(m_health);

    QBoxLayout* column = gaplessColumn(this);
    column->addWidget(m_tabs);
    column->addWidget(m_stack, 1);
    column->addWidget(m_readOut);
    column->addWidget(m_slices);
    column->addWidget(m_quantiles);
    column->addWidget(hairline());
    column->addWidget(m_figures);
}

void TensorPages::makeActions()
{
    addAction(tr("&Histogram"), tr("Ctrl+1"), this, [this] { showPage(Page::Histogram); });
    addAction(tr("Heat &map"), tr("Ctrl+2"), this, [this] { showPage(Page::HeatMap); });
    addAction(tr("&Values"), tr("Ctrl+3"), this, [this] { showPage(Page::Values); });
    addAction(tr("&Info"), tr("Ctrl+4"), this, [this] { showPage(Page::Info); });
    addAction(tr("H&ealth"), tr("Ctrl+5"), this, [this] { showPage(Page::Health); });
    addAction(QString())->setSeparator(true);

    addAction(tr("&Go to index"), tr("Ctrl+G"), this, [this] {
        showPage(Page::Values);
        m_values->askForIndex();
    });
    m_nextNonFinite = addAction(tr("Ne&xt NaN or Inf"), tr("F3"), this, [this] {
        if (page() != Page::HeatMap)
            showPage(Page::Values);
        m_values->findNextNonFinite();
    });
    m_copyValues = addAction(tr("&Copy the selected values"), QKeySequence::Copy, m_values, &ValueTable::copySelection);
    m_copyValues->setShortcutContext(Qt::WidgetShortcut); // The table takes the key itself, while it has the focus.
    addAction(QString())->setSeparator(true);
    m_plotActions = addPlotActions(this, m_logScale, [this]() -> Plot& {
        return page() == Page::HeatMap ? static_cast<Plot&>(*m_heatMap) : *m_histogram;
    });
}

TensorPages::Page TensorPages::page() const
{
    return static_cast<Page>(m_tabs->currentIndex());
}

void TensorPages::showPage(Page page)
{
    m_chosenPage = page;
    offerPages();
}

/// One number has nothing to plot.
void TensorPages::offerPages()
{
    const QSignalBlocker notTheUser(m_tabs);
    const bool isScalar = m_tensor && m_summary.count() == 1;
    for (const Page each : {Page::Histogram, Page::HeatMap, Page::Health})
        m_tabs->setTabVisible(static_cast<int>(each), !isScalar);
    const bool isOffered = m_tabs->isTabVisible(static_cast<int>(m_chosenPage));
    m_tabs->setCurrentIndex(static_cast<int>(isOffered ? m_chosenPage : Page::Values));
    refresh();
}

void TensorPages::refresh()
{
    const bool showsPlane = page() == Page::HeatMap || page() == Page::Values;
    m_stack->setCurrentIndex(m_tabs->currentIndex());
    m_slices->allowTiles(page() == Page::HeatMap);
    m_slices->setVisible(m_tensor && showsPlane && m_slices->hasChoices());
    m_quantiles->setVisible(page() == Page::Histogram);
    m_readOut->setVisible(page() < Page::Info);
    m_readOut->clear();

    const bool canAct = m_tensor && isVisible();
    for (QAction* action : actions())
        action->setEnabled(canAct);
    for (QAction* action : m_plotActions)
        action->setEnabled(canAct && (page() == Page::Histogram || page() == Page::HeatMap));
    m_nextNonFinite->setEnabled(canAct && hasNonFinite());
    m_copyValues->setEnabled(canAct && page() == Page::Values);
}

void TensorPages::showEvent(QShowEvent* /*event*/)
{
    refresh();
}

void TensorPages::hideEvent(QHideEvent* /*event*/)
{
    for (QAction* action : actions())
        action->setEnabled(false);
}

void TensorPages::showFacts(const Facts& facts, const QString& status)
{
    m_tensor.reset();
    m_wantsQuantiles = false;
    m_histogram->clear(status);
    m_heatMap->clearTensor(status);
    m_values->clear();
    m_health->setTensor(std::nullopt);
    m_facts->setFacts(facts);
    m_figures->setFigures(figuresOf(nullptr));
    m_quantiles->setFigures(quantileFigures({}));
    refresh();
}

void TensorPages::showTensor(ShownTensor tensor, const Summary& summary)
{
    m_tensor = std::move(tensor);
    m_summary = summary;
    m_figures->setFigures(figuresOf(&summary));
    const QString title = kindOf(m_tensor->dtype) == DTypeKind::Complex ? tr("Magnitude") : QString();
    m_histogram->setTitle(title);
    m_heatMap->setTitle(title);
    m_slices->setShape(m_tensor->shape, m_tensor->conventions);
    offerPages();
    m_health->setTensor(m_tensor);
    showHistogram();
    recolor();
    showSlice();
}

void TensorPages::showHistogram()
{
    if (!m_summary.hasFinite()) {
        m_histogram->clear(m_summary.inf() == 0 ? tr("Every value is NaN.") : tr("No value is finite."));
        return;
    }
    m_wantsQuantiles = true;
    m_histogram->setSources({{.tensor = *m_tensor}}, {m_summary.min(), m_summary.max()}, isInteger(m_tensor->dtype));
}

void TensorPages::showQuantiles(const std::vector<double>& quantiles)
{
    m_quantiles->setFigures(quantileFigures(quantiles));
    std::vector<HistogramPlot::Mark> marks;
    for (const int i : quantilePriorities) {
        if (m_summary.min() < m_summary.max())
            marks.push_back({quantiles[i], m_quantiles->figures()[i].label});
    }
    m_histogram->setMarks(std::move(marks));
}

void TensorPages::recolor()
{
    m_heatMap->setColors(colorRange(m_summary, m_colors->clipsOutliers()), m_colors->aggregate());
}

void TensorPages::showSlice()
{
    if (!m_tensor)
        return;
    m_heatMap->setTensor(*m_tensor, m_slices->planeWithTiles());
    m_heatMap->setCurrentCell(std::nullopt);
    m_values->setTensor(*m_tensor, m_slices->plane(), hasNonFinite());
}

void TensorPages::showElement(const Shape& element)
{
    m_slices->moveTo(element);
    m_values->select(element);
    m_heatMap->setCurrentCell(m_heatMap->plane().cellOf(element));
}

void TensorPages::goToElement(const Shape& element)
{
    showElement(element);
    if (page() == Page::HeatMap) {
        m_heatMap->zoomTo(m_heatMap->plane().cellOf(element));
        m_readOut->setText(toQString(indexText(element, m_tensor->conventions.firstIndex)));
    }
}

void TensorPages::showFirstNonFinite()
{
    if (!hasNonFinite())
        return;
    showPage(Page::Values);
    m_values->findFirstNonFinite();
}

} // namespace ckpt
