#include "app/browser/run_page.h"
#include "app/browser/verdict_banner.h"
#include "model/core/text.h"
#include "model/items/values/node_facts.h"
#include "tests/support/checkpoints.h"
#include "tests/window/support/window_driver.h"

#include <QComboBox>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QTest>

#include <filesystem>

using namespace ckpt;
using namespace ckpt::test;

class TestWindowFolders : public QObject {
    Q_OBJECT

private slots:
    void opensAFolderFromTheDialogAndJoinsItInOneClick()
    {
        const WindowDriver driver;
        const std::string folder = driver.scratch().copyFixture("folders/ranks_tp");
        driver.trigger("openFolder");
        driver.chooseFile(folder);
        FilePage& page = driver.awaitFile();
        driver.select("model/up.weight");
        const Manifest& manifest = *page.document().manifest();
        const Facts facts = factsOf(manifest, nodeAt(manifest, "model/up.weight"));
        const auto rank = std::ranges::find(facts, "Rank 2", &Fact::label);
        QVERIFY(rank != facts.end());
        QCOMPARE(rank->text, "[4:7, 0:10] in model_world_size_4_rank_2.pt");
        saveScreenshots(driver.window(), "ranks");

        driver.click("exportToCpu");
        QVERIFY(await([&] { return page.exports().headline() == "Saved as ranks_tp.cpu.pt"; }));
        QCOMPARE(numbersAt(*openCheckpoint(folder + ".cpu.pt"), "model/up.weight"),
                 numbersAt(*openFixture("folders/ranks_tp.safetensors"), "up.weight"));
    }

    void offersAFileOrAFolderAsTheTarget()
    {
        const WindowDriver driver;
        driver.openCopyOf("folders/zero3");
        driver.trigger("exportWithOptions");
        const auto& name = driver.awaitWidget<QLineEdit>("target");
        auto& format = driver.awaitWidget<QComboBox>("format");
        QVERIFY(format.currentText().startsWith("PyTorch") && name.text().endsWith("/zero3.cpu.pt"));
        format.setCurrentIndex(0);
        QVERIFY(name.text().endsWith("/zero3.cpu"));
    }

    void unpacksAQuantizedFolderToTheChosenPrecision()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("quantized/bnb_nf4_double");
        driver.select("model.layers.0.mlp.up_proj.weight/weight.absmax");
        saveScreenshots(driver.window(), "quantized");
        driver.trigger("exportWithOptions");
        driver.awaitWidget<QComboBox>("dtype").setCurrentText("bfloat16");
        const auto& preview = driver.awaitWidget<QPlainTextEdit>("preview");
        QVERIFY(await([&] { return preview.toPlainText().contains("Unpacked to bfloat16: 7 quantized weights"); }));
        driver.click("export");
        QVERIFY(await([&] { return page.exports().headline() == "Saved as bnb_nf4_double.cpu"; }));
        const SharedCheckpoint plain = openCheckpoint(page.document().path() + ".cpu");
        QCOMPARE(tensorAt(*plain, "model.layers.0.mlp.up_proj.weight").dtypeName(), "bfloat16");
    }

    void aRenamedFolderIsAStateOfTheDocument()
    {
        const WindowDriver driver;
        FilePage& page = driver.openCopyOf("folders/sharded");
        std::filesystem::rename(page.document().path(), driver.scratch().path("moved"));
        QVERIFY(await([&] { return page.document().state() == Document::State::ChangedOnDisk; }));
        QVERIFY(childOf<VerdictBanner>(page).detail().contains("renamed or deleted"));

        std::filesystem::rename(driver.scratch().path("moved"), page.document().path());
        driver.trigger("reload");
        QCOMPARE(driver.awaitFile().document().diagnosis().verdict, Verdict::Healthy);
    }

    void aFolderWithNoCheckpointCanBeWatched()
    {
        const WindowDriver driver;
        driver.scratch().write("notes.txt", asBytes("soon"));
        QVERIFY(contains(driver.open(driver.scratch().folder()).document().diagnosis().headline, "It holds notes.txt"));
        driver.click("watchAsRun");
        auto& run = driver.awaitWidget<RunPage>();
        driver.scratch().copyFixture("folders/run");
        QVERIFY(await([&] {
            return run.folder().run().series().size() == 1 && run.folder().run().series()[0].saves.size() == 2;
        }));
        QCOMPARE(run.folder().run().series()[0].lastHealthy()->step, 4U);
        saveScreenshots(driver.window(), "run-of-folders");
    }
};

QTEST_MAIN(TestWindowFolders)
#include "tst_window_folders.moc"
