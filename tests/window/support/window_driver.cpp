#include "tests/window/support/window_driver.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/remote/engines/remote_engine.h"
#include "model/remote/engines/routing_engine.h"
#include "tests/remote/inner_server.h"
#include "tests/support/platform.h"
#include "views/theme/theme.h"

#include <QAbstractButton>
#include <QAction>
#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QSettings>
#include <QTest>

namespace ckpt::test {
namespace {

void require(bool condition, const std::string& complaint)
{
    if (!condition)
        throw std::runtime_error(complaint);
}

std::unique_ptr<Engine> makeEngine(remote::Hosts& hosts, gpu::WorkerOptions gpuWorker)
{
    if (!qEnvironmentVariableIsSet("CKPT_REMOTE_ENGINE"))
        return makeRoutingEngine(backgroundJobs(), hosts, std::move(gpuWorker));
    const auto connection = std::make_shared<remote::Connection>(
        remote::Connection::Setup{.start = [gpuWorker] { return startInnerServer(gpuWorker); }});
    engineConnection = connection;
    return makeRemoteEngine(backgroundJobs(), connection);
}

} // namespace

WindowDriver::WindowDriver(gpu::WorkerOptions gpuWorker)
    : m_hosts(backgroundJobs()), m_engine(makeEngine(m_hosts, std::move(gpuWorker)))
{
    QCoreApplication::setOrganizationName("checkpoint-browser-tests");
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QSettings::setDefaultFormat(isWindows ? QSettings::IniFormat : QSettings::NativeFormat); // Not the registry.
    QSettings::setPath(QSettings::defaultFormat(), QSettings::UserScope, pathToQString(m_scratch.path("settings")));
    qputenv("XDG_DATA_HOME", m_scratch.path("data").c_str());
    applyTheme(ColorScheme::Light);
    restart();
}

WindowDriver::~WindowDriver()
{
    m_window.reset();
    if (!awaitJobs())
        qWarning("A job has outlived its window.");
}

void WindowDriver::restart()
{
    if (m_window)
        m_window->close();
    m_window = std::make_unique<MainWindow>(*m_engine, m_hosts);
    m_window->resize(1280, 720);
    m_window->show();
    m_window->activateWindow();
    require(QTest::qWaitForWindowExposed(m_window.get()), "The window does not appear.");
}

FilePage& WindowDriver::open(const std::string& path) const
{
    m_window->workspace().open(path);
    return awaitFile();
}

FilePage& WindowDriver::openCopyOf(std::string_view fixtureName) const
{
    return open(m_scratch.copyFixture(fixtureName));
}

FilePage& WindowDriver::awaitFile() const
{
    const auto isReady = [this] {
        FilePage* page = m_window->workspace().currentFile();
        return page && page->parameters().outline() && page->document().state() == Document::State::Finished;
    };
    require(await(isReady), "No file finishes opening.");
    return *m_window->workspace().currentFile();
}

QAction& WindowDriver::action(const char* name) const
{
    // A page's own actions may have the names of the window's.
    QAction* found = nullptr;
    for (QAction* each : m_window->findChildren<QAction*>(name))
        found = found && !qobject_cast<QWidget*>(found->parent()) ? found : each;
    if (!found)
        throw std::runtime_error(std::string("There is no action ") + name);
    return *found;
}

void WindowDriver::trigger(const char* name) const
{
    require(action(name).isEnabled(), std::string(name) + " is disabled.");
    action(name).trigger();
}

void WindowDriver::click(const char* name) const
{
    auto& button = awaitWidget<QAbstractButton>(name);
    require(await([&button] { return button.isEnabled(); }), std::string(name) + " stays disabled.");
    QTest::mouseClick(&button, Qt::LeftButton, {}, {8, button.height() / 2});
}

void WindowDriver::select(std::string_view path) const
{
    FilePage& page = awaitFile();
    const Outline& outline = *page.parameters().outline();
    for (const RowId id : outline.rowIds()) {
        if (outline.pathOf(id) != path)
            continue;
        ParameterView& view = page.tree().view();
        const QModelIndex index = page.parameters().indexOfRow(id);
        view.scrollTo(index);
        QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(index).center());
        return;
    }
    require(false, "There is no row " + std::string(path));
}

std::string WindowDriver::selectedPath() const
{
    FilePage& page = awaitFile();
    const QModelIndex current = page.tree().view().currentIndex();
    return current.isValid() ? page.parameters().outline()->pathOf(ParameterModel::rowAt(current)) : std::string();
}

void WindowDriver::chooseFile(const std::string& path) const
{
    auto& dialog = awaitWidget<QFileDialog>();
    childOf<QLineEdit>(dialog, "fileNameEdit").setText(pathToQString(path));
    static_cast<QDialog&>(dialog).accept();
}

QWidget& WindowDriver::awaitWidget(const QMetaObject& type, const QString& name) const
{
    QWidget* found = nullptr;
    const auto search = [&] {
        // A modal dialog takes all input, so nothing behind it counts.
        QWidget* top = QApplication::activeModalWidget() ? QApplication::activeModalWidget() : m_window.get();
        for (QWidget* each : QWidgetList{top} + top->findChildren<QWidget*>()) {
            if (!found && type.cast(each) && each->isVisible() && (name.isEmpty() || each->objectName() == name))
                found = each;
        }
        return found != nullptr;
    };
    if (!await(search) || !found)
        throw std::runtime_error(std::string("No ") + type.className() + " " + name.toStdString() + " appears.");
    return *found;
}

} // namespace ckpt::test
