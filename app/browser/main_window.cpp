#include "app/browser/main_window.h"

#include "app/browser/actions.h"
#include "app/browser/file_commands.h"
#include "app/browser/gpu_commands.h"
#include "app/browser/host_commands.h"
#include "app/browser/menus.h"
#include "app/browser/preferences.h"
#include "app/browser/run_commands.h"
#include "app/browser/samples.h"
#include "app/browser/workspace.h"
#include "model/core/address.h"
#include "model/items/common/display_text.h"
#include "views/dialogs/compare_dialog.h"
#include "views/manual/manual_page.h"
#include "views/parts/pieces.h"
#include "views/parts/prompts.h"
#include "views/theme/icons.h"
#include "views/welcome/welcome_page.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QCoreApplication>
#include <QDir>
#include <QMimeData>
#include <QScreen>
#include <QSettings>

#include <algorithm>

namespace ckpt {
namespace {

constexpr auto geometryKey = "geometry";
constexpr QMargins roomForFrame(4, 40, 4, 8);

std::vector<std::string> localPathsIn(const QMimeData& data)
{
    std::vector<std::string> paths;
    for (QUrl url : data.urls()) {
        if (!url.isLocalFile())
            continue;
        if (QDir::separator() == u'/')
            url.setHost({}); // Only on Windows does it name a file server.
        // From the encoded form, where a name that is not valid UTF-8 is still whole.
        url.setPath(url.path(QUrl::FullyEncoded), QUrl::DecodedMode);
        paths.push_back(QByteArray::fromPercentEncoding(url.toLocalFile().toUtf8()).toStdString());
    }
    return paths;
}

} // namespace

MainWindow::MainWindow(Engine& engine, remote::Hosts& hosts, QWidget* parent)
    : QMainWindow(parent),
      m_actions(new Actions(this)),
      m_samples(new Samples(this)),
      m_workspace(new Workspace(engine, *m_actions)),
      m_menus(new Menus(*this, *m_actions, *m_samples, *m_workspace))
{
    setCentralWidget(new QWidget);
    QBoxLayout* column = gaplessColumn(centralWidget());
    column->addWidget(m_workspace, 1);
    QGuiApplication::setWindowIcon(applicationIcon());
    setAcceptDrops(true);
    // The frame's size is not known yet. Without room for it, the foot of the page would be off a small screen.
    if (!restoreGeometry(QSettings().value(geometryKey).toByteArray()))
        resize(QSize(1360, 840).boundedTo(screen()->availableSize().shrunkBy(roomForFrame)));

    new FileCommands(*m_actions, *m_workspace, this);
    connectActions();
    connectSamples();
    connect(m_workspace, &Workspace::currentPageChanged, this, &MainWindow::followCurrentPage);
    connect(m_workspace, &Workspace::fileAdded, this, &MainWindow::remember);
    connect(m_menus, &Menus::recentFilesCleared, this, &MainWindow::showRecentFiles);
    connect(&m_workspace->welcome(), &WelcomePage::fileChosen, m_workspace, &Workspace::open);
    m_workspace->welcome().addButton(*m_actions->open);
    m_workspace->welcome().addButton(*m_actions->openFolder);
    m_workspace->welcome().addButton(*m_actions->compare);
    m_runs = new RunCommands(*m_actions, *m_workspace, *m_menus, this);
    auto* hostCommands = new HostCommands(hosts, *m_workspace, *m_menus, this);
    connect(hostCommands, &HostCommands::runChosen, this, [this](const std::string& folder) { m_runs->watch(folder); });
    column->insertWidget(0, hostCommands->banner());
    new GpuCommands(*m_workspace, *m_menus, hostCommands->list(), this);
    m_workspace->welcome().setFocus();
    showRecentFiles();
    followCurrentPage();
}

MainWindow::~MainWindow()
{
    // The pages use the actions, and what they emit as they go would reach a window that is half gone.
    m_workspace->disconnect();
    delete m_workspace;
}

void MainWindow::connectActions()
{
    const auto open = [this](const std::string& path) { m_workspace->open(path); };
    connect(m_actions->open, &QAction::triggered, this,
            [this, open] { askForCheckpoints(this, nearbyFolder(), open); });
    connect(m_actions->openFolder, &QAction::triggered, this,
            [this, open] { askForFolder(this, tr("Open a folder"), nearbyFolder(), open); });
    connect(m_actions->compare, &QAction::triggered, this, &MainWindow::askWhatToCompare);
    connect(m_actions->closeTab, &QAction::triggered, m_workspace, &Workspace::closeCurrentPage);
    connect(m_actions->nextTab, &QAction::triggered, this, [this] { m_workspace->stepThroughPages(1); });
    connect(m_actions->previousTab, &QAction::triggered, this, [this] { m_workspace->stepThroughPages(-1); });
    connect(m_actions->quit, &QAction::triggered, this, &QWidget::close);
    connect(m_actions->manual, &QAction::triggered, this, &MainWindow::showManual);
    connect(m_actions->about, &QAction::triggered, this, &MainWindow::showAbout);
}

void MainWindow::connectSamples()
{
    for (QAction* sample : m_samples->actions())
        m_workspace->welcome().addSample(*sample);
    connect(m_samples, &Samples::unpacked, this, [this](const std::vector<std::string>& paths) {
        for (const std::string& path : paths)
            m_workspace->open(path);
        if (paths.size() == 2)
            m_workspace->compare(paths[0], paths[1]);
    });
    connect(m_samples, &Samples::failed, this,
            [this](const QString& reason) { inform(this, tr("The sample cannot be unpacked"), reason); });
}

void MainWindow::followCurrentPage()
{
    // Qt adds the name of the program. It would take "[*]" in a file's name for its mark of unsaved changes.
    const QWidget* page = m_workspace->currentPage();
    setWindowTitle(page ? page->windowTitle().replace("[*]", "[*][*]") : QString());
    m_actions->closeTab->setEnabled(page != nullptr);
    m_actions->nextTab->setEnabled(m_workspace->pageCount() > 1);
    m_actions->previousTab->setEnabled(m_workspace->pageCount() > 1);
}

void MainWindow::remember(FilePage* page)
{
    connect(&page->document(), &Document::opened, this, [this, page] {
        if (page->document().manifest()->files().empty())
            return; // There was nothing at that path.
        preferences::addRecentFile(page->document().path());
        showRecentFiles();
    });
}

void MainWindow::showRecentFiles()
{
    m_workspace->welcome().setRecentFiles(preferences::recentFiles());
}

std::string MainWindow::nearbyFolder() const
{
    std::vector<std::string> paths = preferences::recentFiles();
    if (FilePage* page = m_workspace->currentFile())
        paths.insert(paths.begin(), page->document().path());
    std::erase_if(paths, [](const std::string& path) { return Address::parse(path).isRemote(); });
    return paths.empty() ? std::string() : folderOf(paths.front());
}

void MainWindow::askWhatToCompare()
{
    // The current file and its neighbour, in the order of their tabs.
    const std::vector<FilePage*> pages = m_workspace->files();
    std::vector<std::string> paths = m_workspace->filePaths();
    const auto current = static_cast<std::size_t>(std::ranges::find(pages, m_workspace->currentFile()) - pages.begin());
    const std::size_t first = current > 0 && current < pages.size() ? current - 1 : 0;
    const std::string a = first < paths.size() ? paths[first] : std::string();
    const std::string b = first + 1 < paths.size() ? paths[first + 1] : std::string();
    for (const std::string& path : preferences::recentFiles()) {
        if (std::ranges::find(paths, path) == paths.end())
            paths.push_back(path);
    }

    auto* dialog = new CompareDialog(paths, a, b, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &CompareDialog::chosen, m_workspace, &Workspace::compare);
    dialog->open();
}

void MainWindow::restoreTabs()
{
    using Kind = preferences::Tab::Kind;
    for (const auto& [kind, path, otherPath] : preferences::takeTabs()) {
        if (kind == Kind::File)
            m_workspace->open(path);
        else if (kind == Kind::Comparison)
            m_workspace->compare(path, otherPath);
        else if (kind == Kind::Run)
            m_runs->watch(path);
    }
}

void MainWindow::showManual()
{
    if (auto* open = m_workspace->findChild<ManualPage*>(); !open || !m_workspace->showPage(open))
        m_workspace->addPage(new ManualPage, tr("The manual"));
}

void MainWindow::showAbout()
{
    inform(this, tr("Checkpoint Browser %1").arg(QCoreApplication::applicationVersion()),
           tr("It opens, checks, compares and repairs model checkpoints. It never runs what a file contains, and never "
              "changes your file.\n\nThe source is under the MIT licence. This program links QCustomPlot, and so falls "
              "under the GNU GPL, version 3 or later. It runs on Qt %1.")
               .arg(QLatin1String(qVersion())));
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    QSettings().setValue(geometryKey, saveGeometry());
    if (m_remembersTabs)
        preferences::setTabs(m_workspace->tabs());
    if (std::ranges::none_of(m_workspace->files(), [](FilePage* page) { return page->exports().isRunning(); }))
        return;
    event->ignore();
    confirm(this, tr("Stop the export and quit?"), tr("The unfinished file will be removed."), tr("Stop and quit"),
            tr("Keep exporting"), [this] {
                for (FilePage* page : m_workspace->files())
                    page->exports().cancel();
                close();
            });
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (localPathsIn(*event->mimeData()).empty())
        return;
    event->setDropAction(Qt::CopyAction); // Were it a move, the file manager would delete the original.
    event->accept();
}

void MainWindow::dropEvent(QDropEvent* event)
{
    for (const std::string& path : localPathsIn(*event->mimeData()))
        m_workspace->open(path);
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

} // namespace ckpt
