#include "views/run/timeline_view.h"

#include "model/core/text.h"
#include "model/items/common/display_text.h"
#include "views/parts/elided_label.h"
#include "views/parts/pieces.h"
#include "views/plots/series_plot.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QCompleter>
#include <QKeyEvent>
#include <QListView>
#include <QStringListModel>

#include <algorithm>
#include <cmath>
#include <utility>

namespace ckpt {
namespace {

using watch::TimelinePoint;

constexpr std::array figures = {&TimelinePoint::norm, &TimelinePoint::deviation, &TimelinePoint::change};

/// A run that blows up would otherwise flatten all that came before.
bool spansManyDecades(const std::vector<double>& values)
{
    Interval range = {qInf(), 0};
    for (const double value : values) {
        if (value > 0)
            range = {std::min(range.low, value), std::max(range.high, value)};
    }
    return range.high > 300 * range.low;
}

QString listText(const std::vector<std::string>& names, std::size_t most)
{
    return displayName(listInWords(names, most));
}

} // namespace

TimelineView::TimelineView(WatchedFolder& folder, QWidget* parent)
    : QWidget(parent),
      m_folder(folder),
      m_series(new QComboBox),
      m_layers(new QComboBox),
      m_layerNames(new QStringListModel({tr("Whole model")}, this)),
      m_plots{new SeriesPlot, new SeriesPlot, new SeriesPlot},
      m_readout(new ElidedLabel),
      m_firstNan(paragraph()),
      m_neverMoved(paragraph())
{
    useBaseBackground(*this);
    m_firstNan->setObjectName("firstNan");
    m_neverMoved->setObjectName("neverMoved");

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(spacing::page, spacing::normal, spacing::page, spacing::normal);
    column->setSpacing(spacing::tight);
    column->addLayout(makeChoices());
    column->addWidget(m_firstNan);
    column->addWidget(m_neverMoved);
    addPlot(m_plots[0], tr("Norm (L2)"));
    addPlot(m_plots[1], tr("Standard deviation"));
    addPlot(m_plots[2], tr("Change from the save before (L2)"));
    column->addWidget(m_readout);

    connect(&folder, &WatchedFolder::timelineChanged, this, &TimelineView::refresh);
    refresh();
}

QLayout* TimelineView::makeChoices()
{
    m_series->setAccessibleName(tr("Series of saves"));
    m_series->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_series, &QComboBox::activated, this, [this](int index) { m_folder.chooseSeries(index); });

    auto* list = new QListView;
    list->setUniformItemSizes(true);
    m_layers->setObjectName("layers");
    m_layers->setAccessibleName(tr("Layer"));

    m_layers->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_layers->setMinimumContentsLength(26);
    m_layers->setView(list);
    m_layers->setModel(m_layerNames);
    m_layers->setInsertPolicy(QComboBox::NoInsert);
    connect(m_layers, &QComboBox::activated, this,
            [this](int index) { m_folder.chooseLayer(index > 0 ? m_layerPaths[index - 1] : std::string()); });

    auto* row = new QHBoxLayout;
    row->setSpacing(spacing::normal);
    row->addStretch(1);
    row->addWidget(m_series);
    row->addWidget(m_layers);
    return row;
}

void TimelineView::addPlot(SeriesPlot* plot, const QString& title)
{
    plot->setTitle(title);
    plot->setAccessibleName(title);
    plot->setLeftMargin(9 * fontMetrics().horizontalAdvance(u'0'));
    plot->installEventFilter(this);
    static_cast<QBoxLayout*>(layout())->addWidget(plot, 1);
    connect(plot, &SeriesPlot::itemClicked, this, &TimelineView::choose);
    connect(plot, &SeriesPlot::itemHovered, this, &TimelineView::showReadout);
    connect(plot, &Plot::viewChanged, this, [this, plot] {
        for (SeriesPlot* other : m_plots) {
            const QSignalBlocker noEcho(other);
            if (other != plot)
                other->setVisibleRange(Qt::Horizontal, plot->visible(Qt::Horizontal));
        }
    });
}

void TimelineView::refresh()
{
    showChoices();
    showCharts();
    showRemarks();
}

void TimelineView::showChoices()
{
    const std::vector<watch::Series>& all = m_folder.run().series();
    m_series->setVisible(all.size() > 1);
    if (!m_series->view()->isVisible()) {
        m_series->clear();
        for (const watch::Series& series : all)
            m_series->addItem(tr("Saves like %1").arg(displayFileName(series.saves.front()->candidate.name)));
        m_series->setCurrentIndex(static_cast<int>(m_folder.series()));
    }

    m_layers->setEnabled(!all.empty());
    if (m_layerPaths == m_folder.timeline().layers)
        return;
    m_layerPaths = m_folder.timeline().layers;
    QStringList names = {tr("Whole model")};
    for (const std::string& path : m_layerPaths)
        names << displayName(path);
    m_layerNames->setStringList(names);
    constexpr qsizetype mostToScroll = 100; // Past this, a layer is found by typing a part of its name.
    m_layers->setEditable(names.size() > mostToScroll);
    if (QCompleter* completer = m_layers->completer()) {
        completer->setCompletionMode(QCompleter::PopupCompletion);
        completer->setFilterMode(Qt::MatchContains);
    }
    const auto chosen = std::ranges::find(m_layerPaths, m_folder.layer());
    m_layers->setCurrentIndex(chosen == m_layerPaths.end() ? 0 : static_cast<int>(chosen - m_layerPaths.begin()) + 1);
}

void TimelineView::showCharts()
{
    const std::vector<TimelinePoint>& points = m_folder.timeline().points;
    std::vector<SeriesPlot::Markers> markers = {
        {tr("Bad"), Tone::Bad}, {tr("Last healthy"), Tone::Good}, {tr("To compare"), Tone::Info}};
    int current = -1;
    for (int i = 0; i < std::ssize(points); ++i) {
        const watch::Save& save = *points[i].save;
        const bool isSelected = std::ranges::count(m_selected, save.id) > 0;
        current = isSelected ? i : current;
        if (isSelected && m_selected.size() > 1)
            markers[2].items.push_back(i);
        else if (save.isBad() || m_folder.run().isLastHealthy(save))
            markers[save.isBad() ? 0 : 1].items.push_back(i);
    }

    std::vector<watch::SharedSave> saves(points.size());
    std::ranges::transform(points, saves.begin(), &TimelinePoint::save);
    const QStringList names = axisNames(saves);
    for (std::size_t index = 0; index < m_plots.size(); ++index) {
        std::vector<double> values(points.size());
        std::ranges::transform(points, values.begin(), figures.at(index));
        const bool isEmpty = std::ranges::all_of(values, [](double value) { return std::isnan(value); });
        const QString emptyMessage = figures.at(index) == &TimelinePoint::change
                                         ? tr("This needs two saves with values, both on disk at once.")
                                         : tr("No values have been read yet.");
        SeriesPlot& plot = *m_plots.at(index);
        plot.setMessage(isEmpty ? emptyMessage : QString());
        plot.setChart({.itemCount = static_cast<int>(points.size()),
                       .labelOf = [names](int item) { return names[item]; },
                       .series = {{.values = values}},
                       .markers = markers,
                       .isLogarithmic = spansManyDecades(values)});
        plot.setCurrentItem(current);
        for (SeriesPlot::Markers& each : markers)
            each.name.clear(); // One legend serves all three.
    }
    showReadout(-1);
}

void TimelineView::showRemarks()
{
    constexpr std::size_t inLine = 3;
    constexpr std::size_t inToolTip = 60;
    const watch::Timeline& timeline = m_folder.timeline();
    m_firstNan->setVisible(timeline.firstNan.has_value());
    if (const std::optional<watch::FirstNan>& first = timeline.firstNan) {
        m_firstNan->setText(tr("NaN or Inf first appears in %1, in %2.")
                                .arg(displayName(timeline.points[first->point].save->candidate.name),
                                     listText(first->tensors, inLine)));
        m_firstNan->setToolTip(plainToolTip(listText(first->tensors, inToolTip)));
    }
    m_neverMoved->setHidden(timeline.neverMoved.empty());
    m_neverMoved->setText(tr("Never moved: %1.").arg(listText(timeline.neverMoved, inLine)));
    m_neverMoved->setToolTip(plainToolTip(listText(timeline.neverMoved, inToolTip)));
}

void TimelineView::showReadout(int point)
{
    const std::vector<TimelinePoint>& points = m_folder.timeline().points;
    if (point < 0 || point >= std::ssize(points)) {
        m_readout->setText(points.empty() ? QString()
                                          : tr("Click a point to open it. Ctrl-click two to compare them."));
        return;
    }
    const TimelinePoint& shown = points[point];
    const auto figure = [](double value) { return std::isnan(value) ? noFigure() : numberText(value); };
    const QString name = displayName(shown.save->candidate.name);
    m_readout->setText(tr("%1 · %2 · norm %3 · deviation %4 · change %5")
                           .arg(shown.save->isGone ? tr("%1 (no longer on disk)").arg(name) : name,
                                wordFor(shown.save->verdict), figure(shown.norm), figure(shown.deviation),
                                figure(shown.change)));
}

void TimelineView::setSelected(const std::vector<watch::SharedSave>& saves)
{
    std::vector<watch::SaveId> selected(saves.size());
    std::ranges::transform(saves, selected.begin(), &watch::Save::id);
    if (std::exchange(m_selected, selected) != selected)
        showCharts();
}

void TimelineView::focusLayers()
{
    m_layers->setFocus(Qt::ShortcutFocusReason);
}

void TimelineView::choose(int point)
{
    const watch::SharedSave save = m_folder.timeline().points[point].save;
    emit pointChosen(save, m_gesture == Gesture::ClickAnother);
    for (SeriesPlot* plot : m_plots)
        plot->setCurrentItem(point); // Also one that is gone, which cannot be selected.
    showReadout(point);
    if (m_gesture == Gesture::Click)
        emit pointActivated(save);
}

bool TimelineView::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::MouseButtonRelease) {
        const bool adds =
            static_cast<QInputEvent*>(event)->modifiers().testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier);
        m_gesture = adds ? Gesture::ClickAnother : Gesture::Click;
    } else if (event->type() == QEvent::KeyPress) {
        const int key = static_cast<QKeyEvent*>(event)->key();
        const int current = m_plots.front()->currentItem();
        m_gesture = key == Qt::Key_Return || key == Qt::Key_Enter ? Gesture::Click : Gesture::Step;
        if (m_gesture == Gesture::Click && current >= 0)
            choose(current);
    }
    return QWidget::eventFilter(watched, event);
}

} // namespace ckpt
