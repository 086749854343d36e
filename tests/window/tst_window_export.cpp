#include "model/items/common/display_text.h"
#include "tests/support/checkpoints.h"
#include "tests/window/support/window_driver.h"
#include "views/dialogs/export/step_tabs.h"
#include "views/parts/file_chooser.h"

#include <QComboBox>
#include <QDir>
#include <QLineEdit>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

/// Waits for the banner to say that the export has been saved, and opens what it names.
SharedCheckpoint awaitSaved(const WindowDriver& driver, const std::string& name)
{
    const ExportFlow& flow = driver.awaitWidget<ExportFlow>();
    if (!await([&] { return !flow.isRunning(); }) || flow.headline() != "Saved as " + toQString(name))
        throw std::runtime_error((flow.headline() + u' ' + flow.detail()).toStdString());
    return openCheckpoint(driver.scratch().path(name));
}

bool previewSays(const WindowDriver& driver, const QString& words)
{
    const auto& preview = driver.awaitWidget<QPlainTextEdit>("preview");
    const bool says = await([&] { return preview.toPlainText().contains(words); });
    if (!says)
        qWarning("The preview says: %s", qPrintable(preview.toPlainText()));
    return says;
}

QString commandOf(const WindowDriver& driver)
{
    return driver.awaitWidget<QPlainTextEdit>("command").toPlainText();
}

QStringList filesIn(const Scratch& scratch)
{
    return QDir(pathToQString(scratch.folder())).entryList(QDir::Files | QDir::Hidden);
}

} // namespace

class TestWindowExport : public QObject {
    Q_OBJECT

private slots:
    void exportsInOneClick()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("python/torch_zip_cuda2.pt");
        driver.click("exportToCpu");
        const SharedCheckpoint saved = awaitSaved(driver, "torch_zip_cuda2.cpu.pt");
        QVERIFY(page.exports().detail().contains(pathToQString(driver.scratch().folder())));
        QCOMPARE(deviceNames(*saved), Names());
        for (const std::string& path : tensorPaths(*page.document().manifest()))
            QCOMPARE(numbersAt(*saved, path), numbersAt(*openCheckpoint(page.document().path()), path));
        QCOMPARE(readFile(page.document().path()), readFile(fixture("python/torch_zip_cuda2.pt")));
        saveScreenshots(driver.window(), "exported");

        driver.click("openExport");
        QCOMPARE(driver.awaitFile().document().diagnosis().verdict, Verdict::Healthy);
    }

    void asksBeforeReplacing()
    {
        const WindowDriver driver;
        const Bytes precious = bytesOf(std::vector{1, 2, 3});
        const std::string target = driver.scratch().write("torch_zip_cuda2.cpu.pt", precious);
        driver.openCopyOf("python/torch_zip_cuda2.pt");

        driver.trigger("exportToCpu");
        saveScreenshots(driver.awaitWidget<QMessageBox>(), "replace");
        QTest::keyClick(&driver.awaitWidget<QMessageBox>(), Qt::Key_Return);
        QVERIFY(awaitJobs());
        QCOMPARE(readFile(target), precious);

        driver.trigger("exportToCpu");
        driver.click("yes");
        QVERIFY(!tensorPaths(*awaitSaved(driver, "torch_zip_cuda2.cpu.pt")).empty());
    }

    void cancellingEndsTheMatter()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("python/torch_zip_cuda2.pt");
        // With a file in the target's place, the job cannot finish before it is cancelled.
        driver.scratch().write("torch_zip_cuda2.cpu.pt", {});
        driver.trigger("exportToCpu");
        driver.trigger("cancelExport");
        QVERIFY(awaitJobs());
        QCOMPARE(page.exports().headline(), "The export was cancelled");
        QVERIFY(!driver.window().findChild<QMessageBox*>());
        QCOMPARE(filesIn(driver.scratch()).size(), 2);
        QVERIFY(driver.action("exportToCpu").isEnabled());
    }

    void closingDuringAnExportAsks()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/torch_zip_cuda2.pt");
        driver.trigger("exportToCpu");
        QVERIFY(!driver.window().close());
        QVERIFY(driver.window().isVisible());
        driver.click("yes");
        QVERIFY(await([&] { return !driver.window().isVisible(); }));
    }

    void closingItsTabAsksToo()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/torch_zip_cuda2.pt");
        driver.trigger("exportToCpu");
        driver.trigger("closeTab");
        QCOMPARE(driver.window().workspace().pageCount(), 1);
        driver.click("yes");
        QVERIFY(await([&] { return driver.window().workspace().pageCount() == 0; }));
    }

    void sendsEachDeviceItsOwnWay()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/torch_split_cuda0_cuda1.pt");
        driver.trigger("exportWithOptions");
        driver.awaitWidget<QComboBox>("cuda:1").setCurrentText("cuda:3");
        QVERIFY(previewSays(driver, "From cuda:1 to cuda:3"));
        saveScreenshots(driver.awaitWidget<ExportDialog>(), "export-dialog");
        driver.click("export");
        QCOMPARE(deviceNames(*awaitSaved(driver, "torch_split_cuda0_cuda1.cuda3.pt")), Names{"cuda:3"});
    }

    void convertsAndStripsAPrefix()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/finetuned_module_prefix.pt");
        driver.trigger("exportToCpu");
        QVERIFY(previewSays(driver, "Nothing moves"));
        driver.click("stripPrefix");
        auto& format = driver.awaitWidget<QComboBox>("format");
        format.setCurrentIndex(format.findText(".safetensors", Qt::MatchContains));
        driver.click("export");

        const SharedCheckpoint saved = awaitSaved(driver, "finetuned_module_prefix.cpu.safetensors");
        QCOMPARE(saved->format().id, "safetensors");
        for (const std::string& path : tensorPaths(*saved))
            QVERIFY(!path.starts_with("module."));
    }

    void neverOffersToOverwriteTheSource()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/torch_zip_cuda2.pt");
        driver.trigger("exportWithOptions");
        auto& name = driver.awaitWidget<QLineEdit>("target");
        name.selectAll();
        QTest::keyClicks(&name, "torch_zip_cuda2.pt");
        QVERIFY(previewSays(driver, "is the source"));
        QVERIFY(!driver.awaitWidget<QPushButton>("export").isEnabled());
    }

    void lostValuesNeedAChoice()
    {
        const WindowDriver driver;
        const FilePage& page = driver.openCopyOf("python/damaged_truncated.safetensors");
        driver.trigger("exportToCpu");
        QVERIFY(previewSays(driver, "are not in this file"));
        QVERIFY(!driver.awaitWidget<QPushButton>("export").isEnabled());
        QVERIFY(!childOf<QPlainTextEdit>(page, "preview").toPlainText().contains("--"));
        saveScreenshots(driver.awaitWidget<ExportDialog>(), "export-refused");

        driver.click("remedyDrop");
        QVERIFY(driver.awaitWidget<QAbstractButton>("drop").isChecked());
        QVERIFY(previewSays(driver, "Left out"));
        driver.click("export");
        const SharedCheckpoint saved = awaitSaved(driver, "damaged_truncated.mended.safetensors");
        QVERIFY(!tensorPaths(*saved).empty());
        QCOMPARE(problemCodes(saved->findings()), Names());
        driver.click("showLoadingLines");
        QVERIFY(driver.awaitWidget<QDialog>("snippetDialog")
                    .findChild<QPlainTextEdit*>()
                    ->toPlainText()
                    .contains("strict=False"));
    }

    void fillsFromADonor()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("python/damaged_truncated.safetensors");
        page.suggestDonor(fixture("python/base.safetensors"));
        driver.click("fillFromDonor");
        QVERIFY(previewSays(driver, "the values of base.safetensors, and not their own"));
        saveScreenshots(driver.awaitWidget<ExportDialog>(), "export-fill");
        driver.click("export");

        const SharedCheckpoint saved = awaitSaved(driver, "damaged_truncated.mended.safetensors");
        const SharedCheckpoint donor = openFixture("python/base.safetensors");
        for (const std::string& path : tensorPaths(*donor))
            QCOMPARE(numbersAt(*saved, path), numbersAt(*donor, path));
        QVERIFY(page.exports().detail().contains("values of base.safetensors"));
    }

    void releasesTheWeightsOfATrainingState()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("python/torch_training_state_cuda2.pt");
        driver.trigger("exportWithOptions");
        driver.click("presetRelease");
        driver.awaitWidget<QComboBox>("dtype").setCurrentText("bfloat16");
        const Totals model = totalsOf(*page.document().manifest(), nodeAt(*page.document().manifest(), "model"));
        QVERIFY(previewSays(
            driver, QString("%1 tensors with %2 elements").arg(model.tensors).arg(exactCountText(model.elements))));
        QVERIFY(commandOf(driver).endsWith(".release.safetensors --root model --weights-only --dtype bfloat16"));
        saveScreenshots(driver.awaitWidget<ExportDialog>(), "export-release");
        driver.click("export");
        QCOMPARE(tensorAt(*awaitSaved(driver, "torch_training_state_cuda2.release.safetensors"), "fc1.weight").dtype(),
                 DType::BFloat16);
    }

    void mergesAnAdapter()
    {
        const WindowDriver driver;
        driver.open(fixture("folders/adapter"));
        driver.trigger("exportWithOptions");
        driver.click("presetMerge");
        QVERIFY(previewSays(driver, "trained on"));
        QVERIFY(!driver.awaitWidget<QPushButton>("export").isEnabled());
        driver.awaitWidget<FileChooser>("merge").setPath(fixture("python/base.safetensors"));
        QVERIFY(previewSays(driver, "The adapter does not fit"));
        driver.awaitWidget<FileChooser>("merge").setPath(fixture("folders/sharded"));
        QVERIFY(previewSays(driver, "Merged into"));
        auto& name = driver.awaitWidget<QLineEdit>("target");
        QVERIFY(name.text().endsWith("adapter.merged"));
        name.selectAll();
        QTest::keyClicks(&name, pathToQString(driver.scratch().path("merged")));
        driver.click("export");
        QCOMPARE(totalsOf(*awaitSaved(driver, "merged")), totalsOf(*openFixture("folders/sharded")));
    }

    void setsRenamesAndShards()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/torch_training_state_cuda2.pt");
        driver.trigger("exportWithOptions");
        driver.awaitWidget<StepTabs>().setCurrentIndex(1);
        driver.awaitWidget<QPlainTextEdit>("rename").setPlainText("no rule");
        QVERIFY(previewSays(driver, "FROM=TO"));
        driver.awaitWidget<QPlainTextEdit>("rename").setPlainText("fc1=first\n");
        driver.awaitWidget<QLineEdit>("settingPath").setText("epoch");
        driver.awaitWidget<QPlainTextEdit>("settingText").setPlainText("41");
        QVERIFY(previewSays(driver, "→  41"));
        driver.awaitWidget<QLineEdit>("shardSize").setText("0.5 KB");
        QVERIFY(previewSays(driver, "with an index"));
        QVERIFY(commandOf(driver)
                    .replace(u'"', u'\'')
                    .endsWith("cuda2.cpu --rename 'fc1=first' --set 'epoch=41' --max-shard-size 500"));
        driver.awaitWidget<QLineEdit>("shardSize").setText({});
        driver.click("export");
        const SharedCheckpoint saved = awaitSaved(driver, "torch_training_state_cuda2.cpu.pt");
        QCOMPARE(valueTextAt(*saved, "epoch"), "41");
        QVERIFY(std::ranges::count(tensorPaths(*saved), "model/first.weight") == 1);
    }

    void aComparisonsPairingBecomesAnExport()
    {
        const WindowDriver driver;
        const std::string source =
            driver.scratch().write("wrapped.pt", readFile(fixture("python/finetuned_module_prefix.pt")));
        driver.window().workspace().compare(source, fixture("python/base.safetensors"));
        driver.click("exportRenamed");
        QVERIFY(previewSays(driver, "module.fc1.weight  →  fc1.weight"));
        driver.click("export");
        QCOMPARE(numbersAt(*awaitSaved(driver, "wrapped.renamed.pt"), "fc1.weight"),
                 numbersAt(*openCheckpoint(source), "module.fc1.weight"));
    }

    void aFindingOffersToReplaceItsTensors_data()
    {
        QTest::addColumn<QString>("pattern");
        QTest::newRow("files") << "step_%1.safetensors";
        QTest::newRow("folders") << "checkpoint-%1/model.safetensors";
    }

    void aFindingOffersToReplaceItsTensors()
    {
        QFETCH(QString, pattern);
        const WindowDriver driver;
        const auto save = [&](const QString& name, const Bytes& bytes) {
            QDir().mkpath(QFileInfo(driver.scratch().path(name.toStdString()).c_str()).path());
            return driver.scratch().write(name.toStdString(), bytes);
        };
        Bytes values = readFile(fixture("python/base.safetensors"));
        for (const QString& name :
             {pattern.arg(8), pattern.arg(90), pattern.arg(110), "ema_" + pattern.arg(95), pattern.arg("95_old")})
            save(name, values);
        const ByteRange ruined = openFixture("python/base.safetensors")->storageOf(TensorId{1}).extent->range;
        std::ranges::fill(std::span(values).subspan(ruined.offset, 4), std::byte{0xFF});
        driver.open(save(pattern.arg(100), values));
        QTRY_COMPARE(driver.awaitWidget<QPushButton>("replaceTensors").text(), "Replace from " + pattern.arg(90) + "…");
        driver.click("replaceTensors");
        QVERIFY(previewSays(driver, "Given the values of "));
        driver.click("export");
        driver.click("openExport");
        QCOMPARE(driver.awaitFile().document().diagnosis().verdict, Verdict::Healthy);
    }

    void exportsAGroupOfDottedNames()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/base.safetensors");
        driver.select("fc1");
        driver.trigger("exportSelection");
        driver.click("export");
        Names saved = tensorPaths(*awaitSaved(driver, "base.fc1.safetensors"));
        std::ranges::sort(saved);
        QCOMPARE(saved, (Names{"fc1.bias", "fc1.weight"}));
    }

    void exportsOneTensorAsNpy()
    {
        const WindowDriver driver;
        driver.openCopyOf("python/base.safetensors");
        driver.select("fc1.weight");
        driver.trigger("exportTensor");
        driver.chooseFile(driver.scratch().path("one"));
        const SharedCheckpoint saved = awaitSaved(driver, "one.npy");
        QCOMPARE(numbersAt(*saved, tensorPaths(*saved).at(0)),
                 numbersAt(*openFixture("python/base.safetensors"), "fc1.weight"));
    }
};

QTEST_MAIN(TestWindowExport)
#include "tst_window_export.moc"
