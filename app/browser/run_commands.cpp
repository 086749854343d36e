#include "app/browser/run_commands.h"

#include "app/browser/actions.h"
#include "app/browser/file_page.h"
#include "app/browser/menus.h"
#include "app/browser/run_page.h"
#include "app/browser/verdict_banner.h"
#include "app/browser/workspace.h"
#include "model/items/common/display_text.h"
#include "views/parts/make_action.h"
#include "views/parts/prompts.h"
#include "views/theme/icons.h"
#include "views/welcome/welcome_page.h"

#include <QMenu>
#include <QSettings>
#include <QToolBar>

namespace ckpt {
namespace {

constexpr auto lastFolderKey = "run/lastFolder";

/// A run's own folder is also a checkpoint, once it has a final model or DeepSpeed's `latest`.
bool isFolder(FilePage* page)
{
    if (!page || !page->document().manifest())
        return false;
    const std::optional<Composition>& composition = page->document().manifest()->composition();
    return composition ? composition->folder == page->document().path()
                       : page->document().diagnosis().find(FindingCode::NoCheckpoint) != nullptr;
}

} // namespace

RunCommands::RunCommands(const Actions& actions, Workspace& workspace, Menus& menus, QObject* parent)
    : QObject(parent),
      m_workspace(workspace),
      m_watch(makeAction(this, "watchFolder", tr("&Watch a folder…"), tr("Ctrl+Shift+O"),
                         tr("Judge each checkpoint of a training run as soon as it is saved")))
{
    m_watch->setIcon(iconOf(Glyph::Eye));
    m_watch->setIconText(tr("Watch a folder…"));
    menus.file().insertAction(menus.file().actions().at(2), m_watch);
    menus.toolBar().insertAction(menus.toolBar().actions().at(2), m_watch);
    workspace.welcome().addButton(*m_watch);

    connect(m_watch, &QAction::triggered, this, &RunCommands::askWhatToWatch);
    connect(actions.watchAsRun, &QAction::triggered, this, [this] { watchInPlaceOf(m_workspace.currentFile()); });
    const auto offerRun = [this, action = actions.watchAsRun] {
        action->setEnabled(isFolder(m_workspace.currentFile()));
    };
    connect(&workspace, &Workspace::currentPageChanged, this, offerRun);
    offerRun();
    connect(&workspace, &Workspace::fileAdded, this, [this](FilePage* page) {
        connect(&page->document(), &Document::opened, this, [this, page] {
            if (page->document().diagnosis().find(FindingCode::FolderOfSaves))
                watchInPlaceOf(page);
        });
        suggestDonors();
    });
}

void RunCommands::askWhatToWatch()
{
    const std::string last = pathFromQString(QSettings().value(lastFolderKey).toString());
    askForFolder(&m_workspace, tr("Watch a folder"), last, [this](const std::string& folder) {
        QSettings().setValue(lastFolderKey, pathToQString(folder));
        watch(folder);
    });
}

RunPage& RunCommands::watch(const std::string& folder)
{
    for (RunPage* page : m_workspace.findChildren<RunPage*>()) {
        if (page->folder().path() == folder && m_workspace.showPage(page))
            return *page;
    }
    auto* page = new RunPage(m_workspace.engine(), folder);
    connect(page, &RunPage::openRequested, &m_workspace, &Workspace::open);
    connect(page, &RunPage::compareRequested, &m_workspace, &Workspace::compare);
    connect(page, &RunPage::firstNanRequested, this, &RunCommands::showFirstNan);
    connect(&page->folder(), &WatchedFolder::changed, this, &RunCommands::suggestDonors);
    m_workspace.addPage(page, displayName(folder), {preferences::Tab::Kind::Run, folder});
    return *page;
}

void RunCommands::watchInPlaceOf(FilePage* page)
{
    if (!page || !m_workspace.showPage(page))
        return;
    m_workspace.closeCurrentPage();
    watch(page->document().path());
}

void RunCommands::showFirstNan(const std::string& path)
{
    FilePage* page = m_workspace.open(path);
    auto* waiter = new QObject(page); // Holds the connection until the scan has found the NaN.
    const auto goIfFound = [page, waiter] {
        if (!page->document().isReadable() || !page->showsTree() || !firstNonFinite(page->document().diagnosis()))
            return;
        page->disconnect(waiter);
        waiter->deleteLater();
        page->goToFirstNonFinite();
    };
    connect(page, &FilePage::changed, waiter, goIfFound);
    goIfFound();
}

void RunCommands::suggestDonors()
{
    for (RunPage* runPage : m_workspace.findChildren<RunPage*>()) {
        const watch::Run& run = runPage->folder().run();
        for (FilePage* page : m_workspace.files()) {
            if (const watch::SharedSave save = run.find(page->document().path())) {
                const watch::SharedSave donor = run.donorFor(*save);
                page->suggestDonor(donor ? donor->candidate.path() : std::string());
            }
        }
    }
}

} // namespace ckpt
