#include "app/browser/comparison_tab.h"
#include "app/browser/run_page.h"
#include "tests/support/checkpoints.h"
#include "tests/watch/trainer.h"
#include "tests/window/support/window_driver.h"
#include "views/plots/series_plot.h"
#include "views/run/run_banner.h"
#include "views/run/save_list.h"

#include <QAbstractItemModelTester>
#include <QAction>
#include <QClipboard>
#include <QComboBox>
#include <QInputDialog>
#include <QLabel>
#include <QSignalSpy>
#include <QTest>

#include <cmath>

using namespace ckpt;
using namespace ckpt::test;

namespace {

std::string nameOfEpoch(int epoch)
{
    return "epoch_" + std::to_string(epoch) + ".safetensors";
}

/// Twelve epochs, of which the last two hold NaN.
void diverge(Trainer& trainer)
{
    for (int epoch = 1; epoch <= 12; ++epoch)
        trainer.save(nameOfEpoch(epoch), modelWith(epoch > 10 ? NAN : std::pow(1.5F, static_cast<float>(epoch))));
}

RunPage& watchUntilTraced(const WindowDriver& driver, const Trainer& trainer)
{
    driver.trigger("watchFolder");
    driver.chooseFile(trainer.folder());
    auto& page = driver.awaitWidget<RunPage>();
    const auto isTraced = [&] {
        const auto isUnmeasured = [](const watch::TimelinePoint& point) { return std::isnan(point.change); };
        const std::vector<watch::TimelinePoint>& points = page.folder().timeline().points;
        return points.size() == 12 && std::ranges::count_if(points, isUnmeasured) == 1;
    };
    if (!await(isTraced))
        throw std::runtime_error("The timeline does not fill.");
    return page;
}

/// "epoch_1.safetensors healthy"
QStringList rowsOf(const RunPage& page)
{
    const QAbstractItemModel& model = *childOf<SaveList>(page).model();
    QStringList rows;
    for (int row = 0; row < model.rowCount(); ++row)
        rows << model.index(row, 0).data().toString() + " " + model.index(row, 1).data().toString().toLower();
    return rows;
}

void clickPoint(SeriesPlot& plot, int point, Qt::KeyboardModifiers modifiers = {})
{
    const QPointF pixel = plot.pixelOf({static_cast<double>(point), 1});
    QTest::mouseClick(&plot, Qt::LeftButton, modifiers, {qRound(pixel.x()), plot.height() / 2});
}

} // namespace

class TestWindowRun : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { qputenv("DBUS_SESSION_BUS_ADDRESS", "disabled:"); } // Or the developer would be notified.

    void goesFromADivergedRunToTheFirstNanAndTheLastHealthyFile()
    {
        Trainer trainer;
        diverge(trainer);
        const WindowDriver driver;
        RunPage& page = watchUntilTraced(driver, trainer);
        QCOMPARE(rowsOf(page).mid(8),
                 (QStringList{"epoch_9.safetensors healthy", "epoch_10.safetensors last healthy",
                              "epoch_11.safetensors non-finite", "epoch_12.safetensors non-finite"}));
        QCOMPARE(childOf<QLabel>(page, "firstNan").text(),
                 "NaN or Inf first appears in epoch_11.safetensors, in head.weight.");
        QCOMPARE(childOf<QLabel>(page, "neverMoved").text(), "Never moved: body.weight.");
        saveScreenshots(driver.window(), "run-diverged");

        driver.click("openFirstNan");
        QCOMPARE(driver.awaitFile().document().path(), trainer.path(nameOfEpoch(11)));
        QVERIFY(await([&] { return driver.selectedPath() == "head.weight"; }));

        driver.window().workspace().showPage(&page);
        driver.click("openLastHealthy");
        QCOMPARE(driver.awaitFile().document().path(), trainer.path(nameOfEpoch(10)));
    }

    void theTimelineFollowsALayerAndOpensItsPoints()
    {
        Trainer trainer;
        diverge(trainer);
        const WindowDriver driver;
        Workspace& workspace = driver.window().workspace();
        RunPage& page = watchUntilTraced(driver, trainer);
        driver.trigger("showTimeline");
        auto& norms = driver.awaitWidget<SeriesPlot>();
        QCOMPARE(norms.chart().series[0].values[0], std::hypot(5, 1.5));
        QTest::keyClick(&childOf<QComboBox>(page, "layers"), Qt::Key_Down);
        QVERIFY(await([&] { return norms.chart().series[0].values[0] == 5; }));

        clickPoint(norms, 2);
        QCOMPARE(driver.awaitFile().document().path(), trainer.path(nameOfEpoch(3)));
        workspace.showPage(&page);
        QTest::keyClick(&norms, Qt::Key_Right);
        QCOMPARE(workspace.currentPage(), &page);
        QTest::keyClick(&norms, Qt::Key_Return);
        QCOMPARE(driver.awaitFile().document().path(), trainer.path(nameOfEpoch(4)));

        workspace.showPage(&page);
        clickPoint(norms, 7, Qt::ControlModifier);
        const QString title = driver.awaitWidget<ComparisonTab>().windowTitle();
        QVERIFY2(title.contains("epoch_4") && title.contains("epoch_8"), qPrintable(title));
    }

    void raisesTheAlarmAtABadSaveAndOffersADonor()
    {
        Trainer trainer;
        trainer.save("epoch_1.jld2", readFile(fixture("julia/flux_state_cpu.jld2")));
        const WindowDriver driver;
        driver.window().workspace().open(trainer.folder());
        auto& page = driver.awaitWidget<RunPage>();
        QCOMPARE(driver.window().workspace().pageCount(), 1);
        const QAbstractItemModelTester tester(childOf<SaveList>(page).model());
        const QSignalSpy alarms(&page.folder(), &WatchedFolder::badSaveArrived);
        const Banner& verdict = childOf<RunBanner>(page).verdict();
        QVERIFY(await([&] { return verdict.tone() == Tone::Good; }));

        trainer.run(": > epoch_2.jld2");
        QVERIFY(await([&] { return rowsOf(page).contains("epoch_2.jld2 being written…"); }));
        trainer.save("epoch_2.jld2", readFile(fixture("julia/flux_state_gpu_cuda54.jld2")));
        QVERIFY(
            await([&] { return verdict.headline().startsWith("epoch_2.jld2: The weights are not in this file."); }));
        QCOMPARE(alarms.count(), 1);
        driver.click("copyLines");
        QVERIFY(QGuiApplication::clipboard()->text().contains("cpu"));
        saveScreenshots(driver.window(), "run-pointer-only");
        QCOMPARE(driver.open(trainer.path("epoch_2.jld2")).suggestedDonor(), trainer.path("epoch_1.jld2"));

        trainer.run("cp epoch_1.jld2 epoch_3.jld2; cp epoch_1.jld2 epoch_0.jld2; rm epoch_1.jld2");
        const QStringList later = {"epoch_0.jld2 healthy", "epoch_2.jld2 pointer-only", "epoch_3.jld2 last healthy"};
        QVERIFY(await([&] { return rowsOf(page) == later; }));
        QCOMPARE(verdict.tone(), Tone::Warning);
        QCOMPARE(driver.awaitFile().suggestedDonor(), trainer.path("epoch_3.jld2"));
    }

    void ignoresTensorsOnRequest()
    {
        Trainer trainer;
        diverge(trainer);
        const WindowDriver driver;
        RunPage& page = watchUntilTraced(driver, trainer);
        driver.trigger("ignoreTensors");
        auto& dialog = driver.awaitWidget<QInputDialog>();
        dialog.setTextValue("head.*");
        dialog.accept();
        QVERIFY(
            await([&] { return childOf<RunBanner>(page).verdict().headline() == "All 12 checkpoints are healthy."; }));
    }
};

QTEST_MAIN(TestWindowRun)
#include "tst_window_run.moc"
