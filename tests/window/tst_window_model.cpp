#include "app/browser/comparison_tab.h"
#include "app/browser/run_page.h"
#include "tests/support/checkpoints.h"
#include "tests/support/platform.h"
#include "tests/window/support/window_driver.h"
#include "views/inspector/health_page.h"
#include "views/plots/series_plot.h"
#include "views/tiles/tile_grid.h"

#include <QAction>
#include <QClipboard>
#include <QComboBox>
#include <QDirIterator>
#include <QGuiApplication>
#include <QLabel>
#include <QRegularExpression>
#include <QTabBar>
#include <QTest>
#include <QTextBlock>
#include <QTextBrowser>

#include <cmath>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr auto downProjection = "model/model.layers.1.mlp.down_proj.weight";

/// Of the first tile whose description starts so.
std::optional<TileMap::Tile> tileAbout(const TileGrid& grid, const QString& start)
{
    for (const TileMap::Block& block : grid.map() ? std::span(grid.map()->blocks) : std::span<const TileMap::Block>()) {
        for (const TileMap::Tile& tile : block.tiles) {
            if (grid.map()->describe(tile.item).startsWith(start))
                return tile;
        }
    }
    return std::nullopt;
}

void clickTile(TileGrid& grid, const QString& start)
{
    QVERIFY(await([&] { return tileAbout(grid, start).has_value(); }));
    QTest::mouseClick(&grid, Qt::LeftButton, {}, grid.rectOf(tileAbout(grid, start)->item).center());
}

QString textOf(const WindowDriver& driver, const char* label)
{
    return driver.awaitWidget<QLabel>(label).text();
}

/// A copy of a Trainer's run, with a NaN in its second save.
std::string runWithFault(const WindowDriver& driver)
{
    std::string run = driver.scratch().copyFixture("folders/run");
    const SharedCheckpoint save = openFixture("folders/run/checkpoint-4");
    const std::string file = run + "/checkpoint-4/model.safetensors";
    Bytes bytes = readFile(file);
    const auto offset =
        static_cast<std::ptrdiff_t>(save->firstStorageOf(tensorIdAt(*save, downProjection)).extent->range.offset);
    std::ranges::copy(bytesOf(std::vector<float>{NAN}), bytes.begin() + offset);
    writeFile(file, bytes);
    return run;
}

} // namespace

class TestWindowModel : public QObject {
    Q_OBJECT

private slots:
    void aCheckpointOpensOnItsOverview()
    {
        const WindowDriver driver;
        driver.open(runWithFault(driver) + "/checkpoint-4");
        QVERIFY(awaitJobs());
        auto& grid = driver.awaitWidget<TileGrid>();
        QVERIFY(textOf(driver, "modelHeadline").startsWith("LlamaForCausalLM, 2 layers"));
        QVERIFY(textOf(driver, "training").startsWith("Step 4"));
        QCOMPARE(tileAbout(grid, "layer 1 down_proj")->figure.mark, Tone::Bad);
        QCOMPARE(tileAbout(grid, "layer 0 down_proj")->figure.mark, Tone::Neutral);
        QVERIFY(driver.window().minimumSizeHint().boundedTo({1280, 720}) == driver.window().minimumSizeHint());
        saveScreenshots(driver.window(), "overview");

        childOf<QComboBox>(driver.window(), "measure").setCurrentText("Bits per weight");
        QVERIFY(await([&] { return tileAbout(grid, "layer 0 q_proj")->figure.value == 32; }));
        clickTile(grid, "layer 1 down_proj");
        QCOMPARE(driver.selectedPath(), downProjection);
        QVERIFY(!grid.isVisible());

        driver.trigger("showOverview");
        QVERIFY(grid.isVisible());
        for (const Qt::Key key : {Qt::Key_Left, Qt::Key_Up, Qt::Key_Return})
            QTest::keyClick(&grid, key);
        QCOMPARE(driver.selectedPath(), "model/model.layers.0.mlp.up_proj.weight");
    }

    void leadsFromAParameterToItsStateAndBack()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(fixture("folders/run/checkpoint-4"));
        page.reveal(nodeAt(*page.document().manifest(), downProjection));
        driver.click("goToPartner");
        QVERIFY(driver.selectedPath().ends_with("/exp_avg"));
        QCOMPARE(page.tree().view().currentIndex().parent().data().toString(), "layer 1 down_proj");
        saveScreenshots(driver.window(), "optimizer-state");
        driver.click("goToPartner");
        QCOMPARE(driver.selectedPath(), downProjection);
    }

    void selectsSeveralInTheFlatList()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("folders/run/checkpoint-4");
        driver.trigger("showList");
        page.parameters().setFilter("down_proj size>1");
        QVERIFY(await([&] { return page.parameters().rowCount() == 6; })); // Two weights, each with two moments.
        QCOMPARE(page.parameters().index(2, 0).data().toString(), "layer 0 down_proj › exp_avg");

        driver.select("model/model.layers.0.mlp.down_proj.weight");
        QTest::keyClick(&page.tree().view(), Qt::Key_Down, Qt::ShiftModifier);
        QCOMPARE(textOf(driver, "inspectorTitle"), "2 rows");
        driver.trigger("copyPath");
        QCOMPARE(QGuiApplication::clipboard()->text().toStdString(),
                 std::string("model/model.layers.0.mlp.down_proj.weight\n") + downProjection);
        saveScreenshots(driver.window(), "flat-list");

        driver.trigger("exportSelection");
        driver.click("export");
        QVERIFY(await([&] { return page.exports().headline().startsWith("Saved as"); }));
        QCOMPARE(tensorPaths(*openCheckpoint(page.document().path() + ".selection.safetensors")),
                 (Names{"model.layers.0.mlp.down_proj.weight", "model.layers.1.mlp.down_proj.weight"}));
    }

    void aMatrixHasHealthAndAScalarNoPlots()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(fixture("folders/run/checkpoint-4"));
        const Manifest& checkpoint = *page.document().manifest();
        page.reveal(nodeAt(checkpoint, downProjection));
        auto& health = childOf<HealthPage>(page);
        auto& tabs = childOf<QTabBar>(*health.parentWidget()->parentWidget());
        tabs.setCurrentIndex(4);
        driver.click("singularValues");
        const Shape shape = tensorAt(checkpoint, downProjection).shape();
        QVERIFY(await(
            [&] { return std::cmp_equal(childOf<SeriesPlot>(health).chart().itemCount, std::ranges::min(shape)); }));
        saveScreenshots(driver.window(), "health");

        page.reveal(nodeAt(checkpoint, "optimizer/state/0/step"));
        QCOMPARE(tabs.tabText(tabs.currentIndex()), "Values");
        QVERIFY(!tabs.isTabVisible(0));
        page.reveal(nodeAt(checkpoint, downProjection));
        QVERIFY(health.isVisible());
    }

    void aRunsMapLeadsToThePairThatWentWrong()
    {
        const WindowDriver driver;
        driver.window().workspace().open(runWithFault(driver));
        auto& map = childOf<TileGrid>(driver.awaitWidget<RunPage>());
        QCOMPARE(textOf(driver, "firstFault"), "It first goes wrong in checkpoint-4, in layer 1.");
        QVERIFY(await([&] {
            const std::optional<TileMap::Tile> tile = tileAbout(map, "layer 0 in checkpoint-4");
            return tile && tile->figure.value > 0;
        }));
        saveScreenshots(driver.window(), "run-map");

        clickTile(map, "layer 1 in checkpoint-4");
        QCOMPARE(textOf(driver, "pairTitle"), "layer 1 down_proj");
        auto& grid = childOf<TileGrid>(driver.awaitWidget<ComparisonTab>());
        QCOMPARE(tileAbout(grid, "layer 1 down_proj")->figure.mark, Tone::Bad);
        QVERIFY(textOf(driver, "movedMost").startsWith("Moved most: "));
        clickTile(grid, "layer 0 q_proj");
        QCOMPARE(textOf(driver, "pairTitle"), "layer 0 q_proj");
        saveScreenshots(driver.window(), "comparison-grid");
    }

    void theNextWindowHasTheSameTabs()
    {
        WindowDriver driver;
        const std::string first = fixture("folders/run/checkpoint-2/model.safetensors");
        const std::string odd =
            driver.scratch().write(isWindows ? "a, 100%.safetensors" : "a|b, 100%\xff.safetensors", readFile(first));
        driver.open(odd);
        driver.window().workspace().compare(first, odd);
        driver.window().workspace().open(fixture("folders/run"));
        driver.awaitWidget<RunPage>();
        driver.restart();
        driver.window().restoreTabs();
        const std::vector<preferences::Tab> tabs = driver.window().workspace().tabs();
        QCOMPARE(tabs.size(), 3);
        QCOMPARE(tabs[0].path, odd);
        QCOMPARE(tabs[1].otherPath, odd);
        QCOMPARE(driver.awaitWidget<RunPage>().folder().path(), fixture("folders/run"));

        driver.window().keepTabsToItself();
        driver.restart();
        driver.window().restoreTabs();
        QCOMPARE(driver.window().workspace().pageCount(), 0);
    }

    void theManualIsWholeOffline()
    {
        const WindowDriver driver;
        driver.trigger("manual");
        driver.trigger("manual");
        QCOMPARE(driver.window().workspace().pageCount(), 1);
        auto& text = driver.awaitWidget<QTextBrowser>();
        QVERIFY(text.toPlainText().startsWith("Using the window"));
        saveScreenshots(driver.window(), "manual");
        text.setSource(QUrl("overview.md#a-tensors-health"));
        QCOMPARE(text.textCursor().block().text(), "A tensor's health");

        const QRegularExpression link(R"(\]\(([^)#:]+)[)#])");
        for (QDirIterator pages(":/manual/docs", {"*.md"}, QDir::Files, QDirIterator::Subdirectories);
             pages.hasNext();) {
            QFile page(pages.next());
            QVERIFY(page.open(QIODevice::ReadOnly));
            for (const QRegularExpressionMatch& match : link.globalMatch(QString::fromUtf8(page.readAll())))
                QVERIFY2(QFile::exists(QDir::cleanPath(pages.fileInfo().path() + u'/' + match.captured(1))),
                         qPrintable(match.captured()));
        }
    }
};

QTEST_MAIN(TestWindowModel)
#include "tst_window_model.moc"
