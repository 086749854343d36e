#include "app/browser/run_page.h"

#include "model/core/text.h"
#include "model/io/desktop/desktop.h"
#include "model/items/common/display_text.h"
#include "views/parts/make_action.h"
#include "views/parts/pieces.h"
#include "views/parts/prompts.h"
#include "views/run/run_banner.h"
#include "views/run/run_map_view.h"
#include "views/run/save_list.h"
#include "views/run/timeline_view.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QGuiApplication>
#include <QSplitter>
#include <QTabBar>
#include <QTabWidget>

namespace ckpt {

RunPage::RunPage(Engine& engine, std::string path, QWidget* parent)
    : QWidget(parent),
      m_folder(engine, std::move(path)),
      m_saves(m_folder),
      m_list(new SaveList(m_saves)),
      m_views(new QTabWidget),
      m_map(new RunMapView(m_folder)),
      m_timeline(new TimelineView(m_folder))
{
    setWindowTitle(displayFileName(m_folder.path()) + u'/');
    makeActions();
    m_banner = new RunBanner(m_folder, {m_copyLines, m_openFirstNan, m_openLastHealthy});
    layOut();
    connectViews();
    refresh();
}

RunPage::~RunPage()
{
    // The views look at the members above, which would otherwise go first.
    m_list->selectionModel()->disconnect(this);
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void RunPage::makeActions()
{
    m_open = addPageAction(this, "openSave", tr("&Open the checkpoint"), tr("Ctrl+Return"),
                           [this] { open(m_list->selectedSaves().front()); });
    m_compare =
        addPageAction(this, "compareSaves", tr("&Compare the two"), tr("Ctrl+Shift+D"), [this] { compareSelected(); });
    m_openFirstNan = addPageAction(this, "openFirstNan", tr("Open the &first NaN"), tr("Ctrl+Shift+J"),
                                   [this] { emit firstNanRequested(firstNan()->candidate.path()); });
    m_openLastHealthy = addPageAction(this, "openLastHealthy", tr("Open the last &healthy"), tr("Ctrl+Shift+H"),
                                      [this] { open(lastHealthy()); });
    m_copyLines = addPageAction(this, "copyLines", tr("Cop&y the lines"), tr("Ctrl+Shift+L"),
                                [this] { QGuiApplication::clipboard()->setText(linesToRun(m_folder.run())); });
    addPageAction(this, "chooseLayer", tr("Choose a &layer"), tr("Ctrl+L"), [this] {
        m_views->setCurrentWidget(m_timeline);
        m_timeline->focusLayers();
    });
    addPageAction(this, "showRunMap", tr("&Map"), tr("Ctrl+1"), [this] { m_views->setCurrentWidget(m_map); });
    addPageAction(this, "showTimeline", tr("&Timeline"), tr("Ctrl+2"),
                  [this] { m_views->setCurrentWidget(m_timeline); });
    addPageAction(this, "ignoreTensors", tr("&Ignore tensors…"), tr("Ctrl+Shift+I"), [this] { chooseIgnored(); });
    m_list->addActions({m_open, m_compare});
    m_list->setContextMenuPolicy(Qt::ActionsContextMenu);
}

void RunPage::layOut()
{
    auto* listPane = new QWidget;
    useBaseBackground(*listPane);
    auto* inset = new QVBoxLayout(listPane);
    inset->setContentsMargins(spacing::normal, spacing::normal, spacing::normal, 0);
    inset->addWidget(m_list);

    m_views->setDocumentMode(true);
    useBaseBackground(*m_views);
    m_views->tabBar()->setAccessibleName(tr("Views of the run"));
    m_views->addTab(m_map, tr("Map"));
    m_views->addTab(m_timeline, tr("Timeline"));

    QBoxLayout* column = gaplessColumn(this);
    column->addWidget(m_banner);
    column->addWidget(splitterOf("timeline", Qt::Horizontal, listPane, m_views, {4500, 5500}), 1);
    forwardFocus(*this, *m_list);
}

void RunPage::connectViews()
{
    connect(&m_folder, &WatchedFolder::changed, this, &RunPage::refresh);
    connect(&m_folder, &WatchedFolder::timelineChanged, this, &RunPage::refresh);
    connect(&m_folder, &WatchedFolder::badSaveArrived, this, [this](const watch::SharedSave& save) {
        const QString title = tr("Bad save: %1").arg(displayName(save->candidate.name));
        notifyDesktop(QApplication::applicationDisplayName().toStdString(), title.toStdString(), save->headline);
        QApplication::alert(window());
    });
    connect(m_list->selectionModel(), &QItemSelectionModel::selectionChanged, this, &RunPage::refresh);
    connect(m_list, &QAbstractItemView::activated, this, [this](const QModelIndex& index) {
        if (m_compare->isEnabled())
            compareSelected();
        else
            open(m_saves.saveAt(index.row()));
    });
    connect(m_map, &RunMapView::stepChosen, this, &RunPage::openStep);
    connect(m_timeline, &TimelineView::pointActivated, this, &RunPage::open);
    connect(m_timeline, &TimelineView::pointChosen, this, [this](const watch::SharedSave& save, bool another) {
        m_list->selectSave(save->id, another && m_list->selectedSaves().size() == 1);
        if (another)
            m_compare->trigger();
    });
}

watch::SharedSave RunPage::firstNan() const
{
    const watch::Timeline& timeline = m_folder.timeline();
    for (std::size_t i = timeline.firstNan ? timeline.firstNan->point : SIZE_MAX; i < timeline.points.size(); ++i) {
        if (const watch::SharedSave& save = timeline.points[i].save;
            !save->isGone && save->verdict == Verdict::NonFinite)
            return save;
    }
    return nullptr;
}

watch::SharedSave RunPage::lastHealthy() const
{
    const watch::Run& run = m_folder.run();
    if (const watch::SharedSave alarm = run.activeAlarm())
        return run.donorFor(*alarm);
    return run.series().empty() ? nullptr : run.series()[m_folder.series()].lastHealthy();
}

void RunPage::refresh()
{
    const std::vector<watch::SharedSave> selected = m_list->selectedSaves();
    m_open->setEnabled(selected.size() == 1);
    m_compare->setEnabled(selected.size() == 2);
    m_openFirstNan->setEnabled(firstNan() != nullptr);
    m_openLastHealthy->setEnabled(lastHealthy() != nullptr);
    m_copyLines->setEnabled(!linesToRun(m_folder.run()).isEmpty());
    m_timeline->setSelected(selected);
    m_banner->refresh();
    const Tone tone = m_banner->verdict().tone();
    setWindowIcon(tone == Tone::Bad ? iconOf(tone) : iconOf(Glyph::Folder));
}

void RunPage::open(const watch::SharedSave& save)
{
    if (!save->isGone)
        emit openRequested(save->candidate.path());
}

void RunPage::openStep(const watch::SharedSave& before, const watch::SharedSave& save)
{
    if (before && !before->isGone && !save->isGone)
        emit compareRequested(before->candidate.path(), save->candidate.path());
    else
        open(save);
}

void RunPage::compareSelected()
{
    const std::vector<watch::SharedSave> pair = m_list->selectedSaves();
    emit compareRequested(pair[0]->candidate.path(), pair[1]->candidate.path());
}

void RunPage::chooseIgnored()
{
    askWhatToIgnore(this, m_folder.options().ignored, [this](std::vector<std::string> globs) {
        watch::WatchOptions options = m_folder.options();
        options.ignored = std::move(globs);
        m_folder.restart(std::move(options));
    });
}

} // namespace ckpt
