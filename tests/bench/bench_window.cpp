// Measures the longest turn of the window's event loop while it shows, scans and compares 100,000 tensors.
//
//     QT_QPA_PLATFORM=offscreen build/test-bin/bench_window
//
// Wall time is what the user feels. On a busy machine, the thread's CPU time shows how much of it is the window's own.

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "tests/window/support/window_driver.h"
#include "views/tiles/tile_grid.h"

#include <QAction>
#include <QApplication>
#include <QElapsedTimer>
#include <QFile>
#include <QKeyEvent>
#include <QLineEdit>
#include <QRandomGenerator>
#include <QScrollBar>
#include <QThread>
#include <QtEndian>

#include <cstdio>
#include <ctime>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr int tensorCount = 100'000;

/// The values are a hole in the file: they take no room on disk, and long enough to scan.
std::string writeCheckpoint(const Scratch& scratch, const std::function<QString(int)>& nameOf,
                            const char* name = "large.safetensors", qint64 elements = 1 << 18)
{
    const qint64 bytes = 4 * elements;
    QByteArray header;
    for (int index = 0; index < tensorCount; ++index) {
        header += index == 0 ? '{' : ',';
        header += QStringLiteral(R"("%1":{"dtype":"F32","shape":[%2],"data_offsets":[%3,%4]})")
                      .arg(nameOf(index))
                      .arg(elements)
                      .arg(index * bytes)
                      .arg((index + 1) * bytes)
                      .toUtf8();
    }
    header += '}';
    const auto length = qToLittleEndian<quint64>(header.size());
    QFile file(pathToQString(scratch.path(name)));
    file.open(QIODevice::WriteOnly);
    file.write(QByteArray(reinterpret_cast<const char*>(&length), sizeof length) + header);
    file.resize(file.pos() + tensorCount * bytes);
    return pathFromQString(file.fileName());
}

double threadMilliseconds()
{
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

/// Keeps the longest of the turns that it takes, and prints it at the end.
class Phase {
public:
    explicit Phase(const char* name) : m_name(name) {}
    Phase(const Phase&) = delete;
    Phase& operator=(const Phase&) = delete;
    ~Phase() { std::printf("  %-28s %8.1f %8.1f\n", m_name, m_wall, m_cpu); }

    void turn(const std::function<void()>& work)
    {
        QElapsedTimer wall;
        wall.start();
        const double cpu = threadMilliseconds();
        work();
        m_cpu = std::max(m_cpu, threadMilliseconds() - cpu);
        m_wall = std::max(m_wall, static_cast<double>(wall.nsecsElapsed()) / 1e6);
    }

    /// Does something as the user would, and then runs the loop until `isDone` and for a few frames more.
    void act(const std::function<void()>& action, const std::function<bool()>& isDone = [] { return true; })
    {
        turn(action);
        for (int framesLeft = 4; framesLeft > 0; framesLeft -= isDone() ? 1 : 0) {
            turn([] {
                QCoreApplication::processEvents();
                QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
            });
            QThread::msleep(4);
        }
    }

    /// The same for an action that ends in a new arrangement of the tree.
    void rearrange(const ParameterModel& model, const std::function<void()>& action)
    {
        bool isDone = false;
        const QObject context;
        QObject::connect(&model, &QAbstractItemModel::modelReset, &context, [&isDone] { isDone = true; });
        act(action, [&isDone] { return isDone; });
    }

private:
    const char* m_name;
    double m_wall = 0;
    double m_cpu = 0;
};

void browse(const WindowDriver& driver, FilePage& page)
{
    ParameterView& view = page.tree().view();
    Phase("expanding all").act([&] { driver.trigger("expandAll"); });
    {
        Phase phase("scrolling");
        for (int step = 0; step <= 40; ++step)
            phase.act([&] { view.verticalScrollBar()->setValue(view.verticalScrollBar()->maximum() / 40 * step); });
    }
    Phase("selecting the last tensor").act([&] { page.reveal(page.document().manifest()->children(rootNode).back()); });
    {
        Phase phase("filtering");
        for (const char* text : {"9", "99", "999", "", "w", ""})
            phase.rearrange(page.parameters(), [&] { childOf<QLineEdit>(page, "filter").setText(text); });
    }
    Phase phase("sorting");
    for (const TreeColumn column : {TreeColumn::Name, TreeColumn::Mean, TreeColumn::Axes})
        phase.rearrange(page.parameters(), [&] { view.sortByColumn(static_cast<int>(column), Qt::DescendingOrder); });
}

/// Small tensors with values of their own, so that the scan ends and every tile has a shade.
std::string writeSmallCheckpoint(const Scratch& scratch, const std::function<QString(int)>& nameOf, const char* name)
{
    constexpr int elements = 4;
    std::string path = writeCheckpoint(scratch, nameOf, name, elements);
    std::vector<float> values(std::size_t{tensorCount} * elements);
    std::ranges::generate(values, [] { return static_cast<float>(QRandomGenerator::global()->generateDouble()); });
    Bytes bytes = readFile(path);
    std::ranges::copy_backward(std::as_bytes(std::span(values)), bytes.end());
    writeFile(path, bytes);
    return path;
}

void workGrid(const char* name, const WindowDriver& driver)
{
    auto& grid = driver.awaitWidget<TileGrid>();
    Phase phase(name);
    for (const int width : {1200, 1240, 1280})
        phase.act([&] { driver.window().resize(width, 720); });
    for (const Qt::Key key : {Qt::Key_Right, Qt::Key_Down, Qt::Key_Down, Qt::Key_Return})
        phase.act([&] { QCoreApplication::postEvent(&grid, new QKeyEvent(QEvent::KeyPress, key, Qt::NoModifier)); });
}

void measureGrids(const WindowDriver& driver, const std::function<QString(int)>& nameOf)
{
    const std::string a = writeSmallCheckpoint(driver.scratch(), nameOf, "a.safetensors");
    const std::string b = writeSmallCheckpoint(driver.scratch(), nameOf, "b.safetensors");
    Workspace& workspace = driver.window().workspace();
    const auto isIdle = [] { return backgroundJobs().waitForAll(std::chrono::seconds(0)); };
    Phase("filling the overview")
        .act([&] { workspace.open(a); },
             [&] { return workspace.currentFile()->document().state() == Document::State::Finished && isIdle(); });
    workGrid("working its grid", driver);
    Phase("listing flat").rearrange(workspace.currentFile()->parameters(), [&] { driver.trigger("showList"); });
    Phase("selecting all").act([&] { workspace.currentFile()->tree().view().selectAll(); });

    const auto isCompared = [&] {
        const auto* grid = workspace.currentPage()->findChild<TileGrid*>();
        return grid && grid->map() && isIdle();
    };
    Phase("comparing").act([&] { workspace.compare(a, b); }, isCompared);
    workGrid("working its grid", driver);
    Phase("ranking").act([&] { driver.trigger("rank"); }, isIdle);
    Phase("closing the comparison").act([&] { driver.trigger("closeTab"); });
}

void measure(const char* title, const std::function<QString(int)>& nameOf)
{
    const WindowDriver driver;
    const std::string path = writeCheckpoint(driver.scratch(), nameOf);
    std::printf("%-30s %8s %8s\n", title, "wall ms", "CPU ms");

    Workspace& workspace = driver.window().workspace();
    Phase("opening").act([&] { workspace.open(path); }, [&] { return workspace.currentFile()->showsTree(); });
    FilePage& page = *workspace.currentFile();
    std::printf("  %-28s %8d\n", "rows at the top level", page.parameters().rowCount());
    browse(driver, page);
    if (page.document().state() != Document::State::Scanning) {
        std::puts("  The scan ended too soon for these figures to count.");
        return;
    }

    QElapsedTimer untilIdle;
    untilIdle.start();
    Phase("cancelling the scan").turn([&] { driver.trigger("cancelScan"); });
    backgroundJobs().waitForAll(std::chrono::seconds(60));
    std::printf("  %-28s %8lld\n", "until its threads have ended", untilIdle.elapsed());
    Phase("resuming").act([&] { driver.trigger("resumeScan"); });
    Phase("closing the tab").act([&] { driver.trigger("closeTab"); });
    measureGrids(driver, nameOf);
}

} // namespace

int main(int argc, char** argv)
try {
    const QApplication application(argc, argv);
    measure("100,000 tensors, flat", [](int index) { return QStringLiteral("w%1").arg(index); });
    measure("100,000 tensors, nested", [](int index) {
        return QStringLiteral("layers.%1.experts.%2.w%3").arg(index / 1000).arg(index / 4 % 250).arg(index % 4);
    });
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
