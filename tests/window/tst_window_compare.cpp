#include "tests/support/checkpoints.h"
#include "tests/support/platform.h"
#include "tests/window/support/window_driver.h"
#include "views/comparison/change_overview.h"
#include "views/comparison/change_pane.h"
#include "views/comparison/comparison_page.h"
#include "views/comparison/pairing_dialog.h"
#include "views/inspector/live_heat_map.h"
#include "views/inspector/live_histogram.h"
#include "views/parts/banner.h"

#include <QAbstractItemModelTester>
#include <QAction>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QTabWidget>
#include <QTest>
#include <QTreeView>

using namespace ckpt;
using namespace ckpt::test;

namespace {

ComparisonPage& awaitComparison(const WindowDriver& driver)
{
    driver.awaitWidget<ChangePane>();
    return driver.awaitWidget<ComparisonPage>();
}

ComparisonPage& compare(const WindowDriver& driver, const std::string& a, const std::string& b)
{
    driver.window().workspace().compare(a, b);
    return awaitComparison(driver);
}

QString headlineOf(const ComparisonPage& page)
{
    return childOf<Banner>(page, "outcome").headline();
}

QString selectedIn(const ComparisonPage& page)
{
    return childOf<QLabel>(page, "pairTitle").text();
}

QStringList topRows(const QAbstractItemModel& model)
{
    QStringList names;
    for (int row = 0; row < model.rowCount(); ++row)
        names << model.index(row, 0).data().toString();
    return names;
}

/// Writes a file with the same tensor under each name, and returns its path.
std::string writeMatrices(const Scratch& scratch, const char* fileName, const Names& names, const Shape& shape,
                          const std::vector<float>& numbers)
{
    CheckpointBuilder builder("test");
    for (const std::string& name : names)
        addTensor(builder, rootNode, name, DType::Float32, shape, bytesOf(numbers));
    const SharedCheckpoint content = std::move(builder).finish();
    return scratch.write(fileName, carryOut(formatOf(*openFixture("python/base.safetensors"))->write(*content)));
}

} // namespace

class ComparisonPageTest : public QObject {
    Q_OBJECT

private slots:
    void leadsFromTwoFilesToTheElementThatDiffers()
    {
        const WindowDriver driver;
        driver.open(fixture("python/base.pt"));
        driver.open(fixture("python/finetuned_module_prefix.pt"));
        driver.trigger("compare");
        driver.click("compare");
        const ComparisonPage& page = awaitComparison(driver);
        QCOMPARE(headlineOf(page), "4 of 15 changed, 7 identical, 2 reshaped, 1 added, 1 removed.");
        QVERIFY(childOf<Banner>(page, "outcome").detail().contains("13 after leaving out \"module.\" in B"));

        auto& overview = childOf<ChangeOverview>(page);
        childOf<QTabWidget>(page).setCurrentWidget(&overview);
        const MergedTree& tree = *childOf<ChangePane>(page).tree();
        const auto place = static_cast<double>(tree.placeOf(*tree.row(*tree.rowNamed("embed.weight")).tensor));
        QVERIFY(awaitJobs());
        QTest::mouseClick(&overview, Qt::LeftButton, {}, overview.pixelOf({place, 0.1}).toPoint());
        QCOMPARE(selectedIn(page), "embed.weight");
        driver.click("goToWorst");
        const auto& readOut = childOf<QLabel>(page, "pairReadOut");
        QVERIFY(await([&] { return readOut.text().startsWith(u'[') && readOut.text().endsWith("0.0009644032"); }));
    }

    void overlaysHistogramsAndLinksHeatMaps()
    {
        const WindowDriver driver;
        const ComparisonPage& page =
            compare(driver, fixture("python/base.pt"), fixture("python/finetuned_module_prefix.pt"));
        auto& changes = childOf<ChangePane>(page);
        changes.selectRow(*changes.tree()->rowNamed("fc2.weight"));
        const auto& overlay = childOf<LiveHistogram>(page, "overlay");
        const auto& gaps = childOf<LiveHistogram>(page, "gaps");
        QVERIFY(await([&] { return overlay.series().size() == 2 && gaps.series().size() == 1; }));
        QVERIFY(overlay.series()[0].histogram.bins == overlay.series()[1].histogram.bins);
        QCOMPARE(gaps.series()[0].histogram.below + gaps.series()[0].histogram.above, 0U);
        saveScreenshots(driver.window(), "compare-histograms");

        QTest::keyClick(&driver.window(), Qt::Key_2, Qt::ControlModifier);
        const QList<LiveHeatMap*> maps = page.findChildren<LiveHeatMap*>();
        QVERIFY(await([&] { return std::ranges::all_of(maps, [](auto* map) { return map->grid() != nullptr; }); }));
        saveScreenshots(driver.window(), "compare-heat-maps");
        QTest::keyClick(maps[0], Qt::Key_Plus);
        QVERIFY(maps[2]->visible(Qt::Vertical).width() < 32);
        QVERIFY(maps[1]->visible(Qt::Horizontal) == maps[0]->visible(Qt::Horizontal));
        driver.click("goToWorst");
        QVERIFY(await([&] { return childOf<QLabel>(page, "pairReadOut").text().contains("0.03708036"); }));
        saveScreenshots(driver.window(), "compare-element");

        changes.selectRow(*changes.tree()->rowNamed("head.weight"));
        QVERIFY(await([&] { return maps[2]->message() == "The shapes differ." && maps[1]->grid(); }));
        saveScreenshots(driver.window(), "compare-reshaped");
    }

    void filtersRanksAndSteps()
    {
        const WindowDriver driver;
        const ComparisonPage& page =
            compare(driver, fixture("python/base.pt"), fixture("python/finetuned_module_prefix.pt"));
        auto& model = childOf<ComparisonModel>(page);
        const QAbstractItemModelTester tester(&model);
        QCOMPARE(selectedIn(page), "fc2.bias");
        QTest::keyClick(&driver.window(), Qt::Key_F8, Qt::ShiftModifier);
        QCOMPARE(selectedIn(page), "embed.weight");
        QTest::keyClick(&driver.window(), Qt::Key_F8);
        QCOMPARE(selectedIn(page), "fc2.bias");

        driver.trigger("rank");
        driver.trigger("changed");
        const QStringList ranking = {"norm.num_batches_tracked", "fc2.bias", "fc2.weight", "embed.weight"};
        QVERIFY(await([&] { return topRows(model) == ranking; }));
        saveScreenshots(driver.window(), "compare-ranked");
        QTest::keyClick(&driver.window(), Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(driver.window().focusWidget(), "FC2/");
        QVERIFY(await([&] { return model.rowCount() == 2; }));

        auto& changes = childOf<ChangePane>(page);
        changes.selectRow(*changes.tree()->rowNamed("conv.bias"));
        QVERIFY(await([&] { return childOf<QTreeView>(page).currentIndex().data() == "conv.bias"; }));
    }

    void pairsAgainOnRequest()
    {
        const WindowDriver driver;
        ComparisonPage* page =
            &compare(driver, writeMatrices(driver.scratch(), "a", {"kernel"}, {2, 3}, {1, 2, 3, 4, 5, 6}),
                     writeMatrices(driver.scratch(), "b", {"weight"}, {3, 2}, {1, 4, 2, 5, 3, 6}));
        driver.click("pairing");
        auto& dialog = driver.awaitWidget<PairingDialog>();
        childOf<QPlainTextEdit>(dialog, "renames").setPlainText("kernel");
        dialog.accept();
        QVERIFY(childOf<QLabel>(dialog, "problem").text().contains("FROM=TO"));
        saveScreenshots(dialog, "compare-pairing");
        childOf<QPlainTextEdit>(dialog, "renames").setPlainText("kernel=weight");
        dialog.accept();
        QVERIFY(await([&] { return headlineOf(*page) == "1 of 1 reshaped."; }));
        driver.click("transpose");
        QVERIFY(await([&] { return headlineOf(*page) == "The one tensor is identical."; }));

        page->compare({.pairing = {.subtreeA = "nowhere"}});
        QVERIFY(
            await([&] { return childOf<Banner>(*page, "outcome").detail() == "A has nothing under \"nowhere\"."; }));
        page->compare({});
        driver.trigger("cancelComparing");
        QCOMPARE(headlineOf(*page), "The comparison was cancelled.");
        driver.click("compareAgain");
        QVERIFY(await([&] { return headlineOf(*page) == "1 of 2 added, 1 removed."; }));
    }

    void savesReportsButNeverOverACheckpoint()
    {
        const WindowDriver driver;
        const std::string a = driver.scratch().copyFixture("julia/flux_state_cpu.jld2");
        ComparisonPage& page = compare(driver, a, fixture("julia/flux_state_cpu_later_epoch.jld2"));
        QVERIFY(awaitJobs());
        saveScreenshots(driver.window(), "compare-flux");
        const auto& notice = childOf<Banner>(page, "notice");
        for (const auto& [name, start] :
             {std::pair("r.json", "{"), {"r.csv", "\xEF\xBB\xBFkind,"}, {"r.html", "<!DOC"}}) {
            driver.click("saveReport");
            driver.chooseFile(driver.scratch().path(name));
            QVERIFY(await([&notice, file = name] { return notice.headline().contains(file); }));
            QVERIFY(asText(readFile(driver.scratch().path(name))).starts_with(start));
        }
        page.saveReport(a);
        QVERIFY(await([&] { return notice.tone() == Tone::Bad; }));
        QVERIFY(readFile(a) == readFile(fixture("julia/flux_state_cpu.jld2")));
    }

    void saysThatLostValuesAreIncomparable()
    {
        const WindowDriver driver;
        const ComparisonPage& page =
            compare(driver, fixture("julia/flux_state_cpu.jld2"), fixture("julia/flux_state_gpu_cuda54.jld2"));
        const QAbstractItemModelTester tester(&childOf<ComparisonModel>(page));
        QVERIFY(headlineOf(page).contains("incomparable") && !headlineOf(page).contains("identical"));
        QVERIFY(await([&] { return childOf<LiveHistogram>(page, "overlay").series().size() == 1; }));
        saveScreenshots(driver.window(), "compare-lost");
    }

    void copesWithAHundredThousandPairs()
    {
#ifdef CKPT_SANITIZED
        QSKIP("It is a test of speed, and takes minutes under a sanitizer.");
#endif
        if (isWindows)
            QSKIP("It is a test of speed, and takes minutes under Wine.");
        Names names;
        for (int i = 0; i < 100'000; ++i)
            names.push_back("layers." + std::to_string(i / 100) + ".experts." + std::to_string(i % 100));
        const WindowDriver driver;
        const ComparisonPage& page = compare(driver, writeMatrices(driver.scratch(), "a", names, {1}, {1}),
                                             writeMatrices(driver.scratch(), "b", names, {1}, {2}));
        QCOMPARE(headlineOf(page), "100,000 of 100,000 changed.");
        driver.trigger("rank");
        QVERIFY(await([&] { return childOf<ComparisonModel>(page).rowCount() == 100'000; }));
        childOf<QLineEdit>(page, "changeFilter").setText("s.999.");
        QVERIFY(await([&] { return childOf<ComparisonModel>(page).rowCount() == 100; }));
    }
};

QTEST_MAIN(ComparisonPageTest)
#include "tst_window_compare.moc"
