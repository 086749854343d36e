#include "app/browser/actions.h"
#include "app/browser/preferences.h"
#include "app/browser/verdict_banner.h"
#include "model/items/common/display_text.h"
#include "tests/support/checkpoints.h"
#include "tests/support/platform.h"
#include "tests/window/support/window_driver.h"
#include "views/dialogs/compare_dialog.h"
#include "views/findings/byte_map_view.h"
#include "views/parts/file_chooser.h"
#include "views/parts/state_panel.h"
#include "views/tree/parameter_header.h"
#include "views/welcome/welcome_page.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QCryptographicHash>
#include <QDropEvent>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListView>
#include <QMenu>
#include <QMimeData>
#include <QPushButton>
#include <QTest>
#include <QWindow>

using namespace ckpt;
using namespace ckpt::test;

namespace {

QString headlineOf(const FilePage& page)
{
    return childOf<VerdictBanner>(page).headline();
}

QStringList topRows(const QAbstractItemModel& model)
{
    QStringList names;
    for (int row = 0; row < model.rowCount(); ++row)
        names << model.index(row, 0).data().toString();
    names.removeAll("__metadata__");
    return names;
}

QModelIndex indexAt(FilePage& page, std::string_view path, TreeColumn column = TreeColumn::Name)
{
    const Outline& outline = *page.parameters().outline();
    return page.parameters().indexOfRow(outline.rowOf(nodeAt(outline.checkpoint(), path)), column);
}

/// A safetensors file whose every tensor is one number.
Bytes withTensors(const Names& names, float number)
{
    CheckpointBuilder builder("test");
    for (const std::string& name : names)
        addTensor(builder, rootNode, name, DType::Float32, {1}, bytesOf(std::vector{number}));
    return carryOut(formatOf(*openFixture("python/base.safetensors"))->write(*std::move(builder).finish()));
}

} // namespace

class TestWindow : public QObject {
    Q_OBJECT

private slots:
    void opensFromTheDialog()
    {
        const WindowDriver driver;
        saveScreenshots(driver.window(), "welcome");
        driver.click("open");
        driver.chooseFile(fixture("python/base.safetensors"));
        FilePage& page = driver.awaitFile();
        const QAbstractItemModelTester tester(&page.parameters());
        QCOMPARE(driver.window().windowTitle(), "base.safetensors");
        QVERIFY(headlineOf(page).contains("healthy"));

        driver.open(fixture("python/base.safetensors"));
        QCOMPARE(driver.window().workspace().pageCount(), 1);
        driver.trigger("closeTab");
        QVERIFY(driver.window().workspace().welcome().isVisible());
        QVERIFY(!driver.action("exportToCpu").isEnabled());
    }

    void opensWhatIsDropped()
    {
        const WindowDriver driver;
        const char* name = isWindows ? "模型 & 100%.safetensors" : "模型 & [*] 100%.safetensors";
        const std::string path = driver.scratch().write(name, withTensors({"<b>слой.w"}, 1));
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(pathToQString(path))});
        QDragEnterEvent enter({5, 5}, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, Qt::ShiftModifier);
        QDropEvent drop({5, 5}, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, Qt::ShiftModifier);
        QApplication::sendEvent(&driver.window(), &enter);
        QApplication::sendEvent(&driver.window(), &drop);

        QCOMPARE(drop.dropAction(), Qt::CopyAction);
        QCOMPARE(driver.awaitFile().document().path(), path);
        QCOMPARE(topRows(driver.awaitFile().parameters()), {"<b>слой.w"});
        QCOMPARE(driver.window().windowHandle()->title(), name);
    }

    void explainsLostWeights()
    {
        const WindowDriver driver;
        driver.click("lostSample");
        FilePage& page = driver.awaitFile();
        QVERIFY(isWindows || page.document().path().starts_with(driver.scratch().folder())); // By XDG_DATA_HOME.
        QVERIFY2(headlineOf(page).contains("weights are not in this file"), qPrintable(headlineOf(page)));

        const Finding& finding = page.document().diagnosis().findings.front();
        driver.click("findingKind");
        QCOMPARE(driver.selectedPath(), page.document().manifest()->pathOf(finding.tensors.front()));
        auto& places = driver.awaitWidget<QListView>("places");
        places.setCurrentIndex(places.model()->index(places.model()->rowCount() - 1, 0));
        QCOMPARE(driver.selectedPath(), page.document().manifest()->pathOf(finding.tensors.back()));
        const ParameterView& view = page.tree().view();
        QVERIFY(awaitJobs() && view.viewport()->rect().contains(view.visualRect(view.currentIndex())));
        QVERIFY(!driver.action("exportTensor").isEnabled());
        saveScreenshots(driver.window(), "lost");

        QCOMPARE(driver.awaitWidget<QPushButton>("showRemedy").text(), "How to save it correctly");
        driver.click("showRemedy");
        driver.click("copy");
        QVERIFY(!finding.snippet.empty());
        QCOMPARE(QGuiApplication::clipboard()->text(), toQString(finding.snippet));
        saveScreenshots(driver.awaitWidget<QDialog>(), "snippet");
    }

    void comparesTheSampleEpochs()
    {
        const WindowDriver driver;
        driver.click("epochsSample");
        QVERIFY(await([&] { return driver.window().workspace().pageCount() == 3; }));
        QCOMPARE(driver.window().windowTitle(), "earlier_epoch.jld2 → later_epoch.jld2");
    }

    void comparesTwoOpenFiles()
    {
        const WindowDriver driver;
        driver.open(fixture("python/base.safetensors"));
        driver.open(fixture("python/finetuned_module_prefix.pt"));
        driver.trigger("compare");
        QCOMPARE(driver.awaitWidget<FileChooser>("a").path(), fixture("python/base.safetensors"));
        QCOMPARE(driver.awaitWidget<FileChooser>("b").path(), fixture("python/finetuned_module_prefix.pt"));
        saveScreenshots(driver.awaitWidget<CompareDialog>(), "compare-dialog");
        driver.click("compare");
        QCOMPARE(driver.window().windowTitle(), "base.safetensors → finetuned_module_prefix.pt");
        QVERIFY(!driver.action("exportToCpu").isEnabled());
    }

    void saysWhyFilesCannotBeCompared()
    {
        const WindowDriver driver;
        driver.window().workspace().compare(fixture("python/base.safetensors"), fixture("python/damaged_empty.pt"));
        QVERIFY(await([&] { return driver.awaitWidget<StatePanel>().title() == "These cannot be compared"; }));
    }

    void keepsTheSelectionThroughFilterAndSort()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(driver.scratch().write("m", withTensors({"a.w", "a.b", "b.w", "b.b", "c"}, 1)));
        ParameterView& view = page.tree().view();
        view.collapse(indexAt(page, "a.w").parent());
        driver.select("b.w");

        driver.trigger("filter");
        QTest::keyClicks(&childOf<QLineEdit>(page, "filter"), "a.");
        QVERIFY(await([&] { return childOf<QLabel>(page, "totals").text() == "Showing 2 of 5 tensors"; }));
        QVERIFY(view.isExpanded(indexAt(page, "a.w").parent()));
        QTest::keyClick(&childOf<QLineEdit>(page, "filter"), Qt::Key_Escape);
        view.sortByColumn(0, Qt::DescendingOrder);
        QVERIFY(await([&] { return topRows(page.parameters()) == QStringList{"c", "b", "a"}; }));
        QCOMPARE(driver.selectedPath(), "b.w");
        QVERIFY(!view.isExpanded(indexAt(page, "a.w").parent()));
    }

    void copiesFromTheSelectedRow()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(driver.scratch().write("m", withTensors({"fc.weight", "fc.bias"}, 0.5)));
        QCOMPARE(driver.selectedPath(), "");
        driver.select("fc.bias");
        QVERIFY(page.tree().view().actions().contains(&driver.action("copyPath")));

        QVERIFY(QTest::qWaitForWindowActive(&driver.window()));
        QTest::keySequence(&driver.window(), QKeySequence::Copy);
        QCOMPARE(QGuiApplication::clipboard()->text(), "fc.bias");
        driver.trigger("copyExpression");
        QCOMPARE(QGuiApplication::clipboard()->text(), "checkpoint[\"fc.bias\"]");
        driver.trigger("copyStatistics");
        QVERIFY(QGuiApplication::clipboard()->text().contains("mean\t0.5\n"));
    }

    void goesToTheFirstNaNThroughAFilter()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(fixture("python/torch_nan_inf.pt"));
        childOf<QLineEdit>(page, "filter").setText("no such name");
        QVERIFY(await([&] { return page.parameters().rowCount() == 0; }));
        driver.click("goToNonFinite");
        QVERIFY(await([&] { return !driver.selectedPath().empty(); }));
        const Summary& summary =
            *page.document().results().summaryOf(tensorIdAt(*page.document().manifest(), driver.selectedPath()));
        QVERIFY(summary.finite() < summary.count());
        saveScreenshots(driver.window(), "non-finite");
    }

    void tellsOfAnUnfinishedDownload()
    {
        const WindowDriver driver;
        Bytes bytes = readFile(fixture("python/base.safetensors"));
        std::fill(bytes.begin() + std::ssize(bytes) / 2, bytes.end(), std::byte{});
        const std::string path = driver.scratch().path("model.safetensors");
        writeFile(path, bytes);
        FilePage& page = driver.open(path);
        const auto& banner = childOf<VerdictBanner>(page);
        QCOMPARE(banner.tone(), Tone::Bad);
        QVERIFY(banner.headline().contains("is only zeros"));
        QVERIFY(page.showsByteMap());
        driver.click("goToEvidence");
        QVERIFY(await([&] { return !driver.selectedPath().empty(); }));
        saveScreenshots(driver.window(), "zero-run");

        driver.trigger("excuseTensors");
        auto& dialog = driver.awaitWidget<QInputDialog>();
        QCOMPARE(dialog.textValue().toStdString(), driver.selectedPath());
        dialog.setTextValue("fc*");
        dialog.accept();
        QVERIFY(await([&] { return banner.tone() == Tone::Good; }));
    }

    void checksAPublishedDigest()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(fixture("python/base.safetensors"));
        const auto type = [&](const QString& digest) {
            driver.trigger("checkDigest");
            auto& dialog = driver.awaitWidget<QInputDialog>();
            dialog.setTextValue(digest);
            dialog.accept();
        };
        type(QString(64, u'0'));
        QVERIFY(await([&] { return page.document().diagnosis().verdict == Verdict::Corrupt; }));
        const Bytes bytes = readFile(fixture("python/base.safetensors"));
        type(QCryptographicHash::hash(QByteArrayView(bytes), QCryptographicHash::Sha256).toHex());
        QVERIFY(await([&] { return childOf<VerdictBanner>(page).headline().contains("its SHA-256 is right"); }));
    }

    void offersTheExportThatMakesAFileLoad()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("python/torch_whole_module_missing_class_cuda2.pt");
        QVERIFY(childOf<VerdictBanner>(page).headline().contains("weights-only"));
        driver.click("exportWeightsOnly");
        QVERIFY(driver.awaitWidget<QCheckBox>("weightsOnly").isChecked());
    }

    void mapsDamage()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(fixture("python/damaged_truncated.safetensors"));
        auto& view = driver.awaitWidget<ByteMapView>();
        QVERIFY(await([&] { return view.map() != nullptr; }));
        const ByteMap::Band band = view.map()->bands().back();
        QTest::mouseClick(&view, Qt::LeftButton, {},
                          {16 + qRound((band.begin + band.end) / 2 * (view.width() - 32)), view.height() - 20});
        QCOMPARE(driver.selectedPath(), page.document().manifest()->pathOf(band.tensor));
        saveScreenshots(driver.window(), "damaged");
    }

    void namesTheCauseOfBadInput()
    {
        const WindowDriver driver;
        for (const std::string& path :
             {driver.scratch().path("missing.pt"), fixture("python/damaged_empty.pt"), fixture("python/model.pt")}) {
            FilePage& page = driver.open(path);
            QCOMPARE(headlineOf(page), toQString(page.document().diagnosis().findings.front().message));
            QVERIFY(!page.showsTree());
            QVERIFY(!driver.action("exportToCpu").isEnabled());
        }
        QCOMPARE(preferences::recentFiles().size(), 2U);
        saveScreenshots(driver.window(), "error");
    }

    void offersToReloadAChangedFile()
    {
        const WindowDriver driver;
        const std::string path = driver.scratch().write("m", withTensors({"old"}, 1));
        FilePage& page = driver.open(path);
        driver.select("old");

        writeFile(path, withTensors({"new", "newer"}, 2));
        QVERIFY(await([&] { return headlineOf(page) == "This file has changed on disk."; }));
        QCOMPARE(indexAt(page, "old", TreeColumn::Mean).data(), "1");
        QVERIFY(!driver.action("exportToCpu").isEnabled());
        saveScreenshots(driver.window(), "changed");

        driver.click("reload");
        driver.awaitFile();
        QCOMPARE(topRows(page.parameters()), QStringList({"new", "newer"}));
        QCOMPARE(indexAt(page, "new", TreeColumn::Mean).data(), "2");
    }

    void keepsItsPlaceThroughAReload()
    {
        const WindowDriver driver;
        const std::string path = driver.scratch().write("m", withTensors({"a.w", "a.b", "b.w", "b.b"}, 1));
        FilePage& page = driver.open(path);
        driver.select("b.b");
        writeFile(path, withTensors({"a.w", "a.b", "b.w", "b.b"}, 2));
        driver.trigger("reload");
        QCOMPARE(driver.selectedPath(), "b.b");
        QCOMPARE(indexAt(page, "b.b", TreeColumn::Mean).data(), "2");
    }

    void cancelsAndResumesAScan()
    {
        const WindowDriver driver;
        FilePage& page = *driver.window().workspace().open(fixture("python/base.safetensors"));
        // Before the first results can arrive, however quick the scan.
        const QMetaObject::Connection cancelling = connect(&page.document(), &Document::stateChanged, this, [&] {
            disconnect(cancelling);
            driver.trigger("cancelScan");
        });
        QVERIFY(await([&] { return page.document().state() == Document::State::Stopped && page.showsTree(); }));
        QCOMPARE(page.document().diagnosis().verdict, Verdict::Unchecked);
        driver.click("resumeScan");
        QVERIFY(headlineOf(driver.awaitFile()).contains("healthy"));
    }

    void remembersColumnsAndRecentFiles()
    {
        WindowDriver driver;
        ParameterHeader& columns = driver.open(fixture("python/base.safetensors")).tree().view().columns();
        columns.setColumnShown(TreeColumn::Max, true);
        columns.setColumnShown(TreeColumn::Device, false);

        driver.restart();
        saveScreenshots(driver.window(), "welcome-recent");
        driver.click("recentFile");
        FilePage& page = driver.awaitFile();
        QCOMPARE(page.document().path(), fixture("python/base.safetensors"));
        QVERIFY(!page.tree().view().isColumnHidden(static_cast<int>(TreeColumn::Max)));
        QVERIFY(page.tree().view().isColumnHidden(static_cast<int>(TreeColumn::Device)));
        QVERIFY(page.tree().view().isColumnHidden(static_cast<int>(TreeColumn::Verified)));
    }

    void everyActionIsInAMenu()
    {
        const WindowDriver driver;
        for (const QAction* action : childOf<Actions>(driver.window()).findChildren<QAction*>()) {
            const auto isMenu = [](const QObject* object) { return qobject_cast<const QMenu*>(object) != nullptr; };
            QVERIFY2(std::ranges::any_of(action->associatedObjects(), isMenu), qPrintable(action->objectName()));
        }
    }
};

QTEST_MAIN(TestWindow)
#include "tst_window.moc"
