#include "model/analysis/scan/scan.h"
#include "tests/support/checkpoints.h"
#include "tests/window/support/window_driver.h"
#include "views/inspector/fact_views.h"
#include "views/inspector/live_heat_map.h"
#include "views/inspector/live_histogram.h"
#include "views/inspector/tensor_inspector.h"
#include "views/inspector/value_table.h"
#include "views/parts/banner.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QClipboard>
#include <QFile>
#include <QLabel>
#include <QLineEdit>
#include <QSlider>
#include <QTableView>
#include <QTest>

#include <numeric>

using namespace ckpt;
using namespace ckpt::test;

namespace {

QString readOutOf(const QWidget& widget)
{
    return childOf<QLabel>(widget, "readOut").text();
}

std::uint64_t countedIn(const HistogramPlot& plot)
{
    if (plot.series().empty())
        return 0;
    const std::vector<std::uint64_t>& counts = plot.series().front().histogram.counts;
    return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

void hover(Plot& plot, QPointF point)
{
    QMouseEvent move(QEvent::MouseMove, plot.pixelOf(point), plot.mapToGlobal(plot.pixelOf(point)), Qt::NoButton, {},
                     {});
    QApplication::sendEvent(&plot, &move);
}

/// A vector of int32 with one value that is not zero. The file is sparse, so it takes no room on the disk.
std::string writeLongVector(const Scratch& scratch, qint64 length, qint64 position, std::int32_t value)
{
    const QByteArray header = QStringLiteral(R"({"v":{"dtype":"I32","shape":[%1],"data_offsets":[0,%2]}})")
                                  .arg(length)
                                  .arg(4 * length)
                                  .toUtf8();
    const Bytes start = bytesOf<qint64>({header.size()});
    QFile file(QString::fromStdString(scratch.write("long.safetensors", start)));
    const bool isWritten = file.open(QIODevice::ReadWrite) && file.seek(8) && file.write(header) > 0 &&
                           file.seek(8 + header.size() + 4 * position) &&
                           file.write(reinterpret_cast<const char*>(&value), 4) == 4 &&
                           file.resize(8 + header.size() + 4 * length);
    return isWritten ? file.fileName().toStdString() : std::string();
}

} // namespace

class InspectorTest : public QObject {
    Q_OBJECT

private slots:
    void leadsFromAFileToItsFirstNaN()
    {
        const WindowDriver driver;
        driver.click("open");
        driver.chooseFile(fixture("python/torch_nan_inf.pt"));
        driver.awaitFile();
        driver.click("goToNonFinite");
        QVERIFY(await([&] { return readOutOf(driver.window()) == "[3, 0] = NaN"; }));
        QCOMPARE(driver.selectedPath(), "fc1.weight");
        driver.click("nextNonFinite");
        QVERIFY(await([&] { return readOutOf(driver.window()) == "[3, 1] = NaN"; }));
        saveScreenshots(driver.window(), "inspect-values");

        driver.window().activateWindow(); // With no window manager, nothing does that after a dialog.
        QVERIFY(QTest::qWaitForWindowActive(&driver.window()));
        QTest::keyClick(&driver.window(), Qt::Key_2, Qt::ControlModifier);
        auto& map = driver.awaitWidget<LiveHeatMap>();
        QVERIFY(await([&] { return map.grid() != nullptr; }));
        hover(map, {4, 3});
        QCOMPARE(readOutOf(driver.window()), "[3, 4] = NaN");
        saveScreenshots(driver.window(), "inspect-heat-map");

        driver.select("head.bias");
        QCOMPARE(childOf<LiveHistogram>(driver.window()).message(), "Every value is NaN.");
    }

    void countsAgainWhenZoomed()
    {
        const WindowDriver driver;
        driver.open(fixture("python/base.pt"));
        driver.select("fc1.weight");
        auto& histogram = driver.awaitWidget<LiveHistogram>();
        Numbers numbers = numbersAt(*openFixture("python/base.pt"), "fc1.weight");
        QVERIFY(await([&] { return countedIn(histogram) == numbers.size(); }));
        std::ranges::sort(numbers);
        const QString median = QString::number(numbers[(numbers.size() - 1) / 2], 'g', 3);
        QVERIFY(await([&] { return childOf<FigureStrip>(driver.window(), "quantiles").figures()[2].text == median; }));
        hover(histogram, {0, 1});
        QVERIFY(readOutOf(driver.window()).endsWith(" values"));
        saveScreenshots(driver.window(), "inspect-histogram");

        QTest::keyClick(&histogram, Qt::Key_Plus);
        const Interval range = histogram.visible(Qt::Horizontal);
        const auto inside = std::ranges::count_if(numbers, [&](double x) { return x >= range.low && x <= range.high; });
        QVERIFY(std::cmp_less(inside, numbers.size()));
        QVERIFY(await([&] { return std::cmp_equal(countedIn(histogram), inside); }));
        driver.click("logScale");
        saveScreenshots(driver.window(), "inspect-histogram-log");

        for (const auto& [name, signature] : {std::pair("plot.png", "\x89PNG"), {"plot.pdf", "%PDF"}}) {
            QVERIFY(histogram.save(QString::fromStdString(driver.scratch().path(name))));
            QVERIFY(asText(readFile(driver.scratch().path(name))).starts_with(signature));
        }
        QTest::ignoreMessage(QtWarningMsg, "QPainter::begin(): Returned false");
        QVERIFY(!histogram.save(QString::fromStdString(driver.scratch().path("missing/plot.pdf"))));
    }

    void showsAKernelAsTilesOrSlices()
    {
        const WindowDriver driver;
        const Shape shape =
            tensorAt(*driver.open(fixture("python/base.pt")).document().manifest(), "conv.weight").shape();
        driver.select("conv.weight");
        QTest::keyClick(&driver.window(), Qt::Key_2, Qt::ControlModifier);
        auto& map = driver.awaitWidget<LiveHeatMap>();
        QVERIFY(await([&] { return map.grid() && map.grid()->blocks.size() == elementCount(shape); }));
        QVERIFY(map.pixelOf({0, 0}).y() < map.pixelOf({0, 1}).y());
        saveScreenshots(driver.window(), "inspect-tiles");

        driver.click("tiles");
        QTest::keyClick(&driver.awaitWidget<QSlider>("slider1"), Qt::Key_Right);
        const double expected = numbersAt(*openFixture("python/base.pt"), "conv.weight")[shape[2] * shape[3]];
        QVERIFY(await([&] { return map.grid() && map.grid()->at(0, 0).largest == expected; }));
        saveScreenshots(driver.window(), "inspect-slice");
        QTest::keyClick(&driver.window(), Qt::Key_4, Qt::ControlModifier);
        saveScreenshots(driver.window(), "inspect-info");
    }

    void drawsEveryKindOfTensor()
    {
        const WindowDriver driver;
        for (const char* name :
             {"python/torch_dtypes.pt", "python/torch_sparse_and_quantized.pt", "julia/variety.jld2"}) {
            FilePage& page = driver.open(fixture(name));
            const SharedManifest checkpoint = page.document().manifest();
            for (const TensorId id : checkpoint->tensorIds()) {
                const Summary* summary = page.document().results().summaryOf(id);
                if (!summary || !summary->hasFinite() || summary->count() == 1 ||
                    std::max(-summary->min(), summary->max()) > Plot::largestPlottable)
                    continue;
                page.reveal(checkpoint->tensor(id).mainName);
                QTest::keyClick(&driver.window(), Qt::Key_1, Qt::ControlModifier);
                QVERIFY2(await([&] { return countedIn(childOf<LiveHistogram>(page)) == summary->finite(); }),
                         checkpoint->pathOf(id).c_str());
                QTest::keyClick(&driver.window(), Qt::Key_2, Qt::ControlModifier);
                QVERIFY(await([&] { return childOf<LiveHeatMap>(page).grid() != nullptr; }));
            }
        }
    }

    void drawsNothingOfLostOrDamagedValues()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(fixture("julia/flux_state_gpu_cuda54.jld2"));
        page.reveal(page.document().manifest()->tensor(TensorId{0}).mainName);
        auto& inspector = childOf<TensorInspector>(page);
        QCOMPARE(childOf<Banner>(inspector).headline(), "The values are not in this file.");
        QVERIFY(!childOf<LiveHistogram>(inspector).isVisible());
        saveScreenshots(driver.window(), "inspect-lost");
    }

    void readsTheSelectedTensorWhileTheScanIsStopped()
    {
        const SharedCheckpoint flipped = openFixture("python/damaged_crc_mismatch.pt");
        const TensorId damaged = diagnose(*flipped, scanAll(*flipped)).findings.front().tensors.front();
        const WindowDriver driver;
        FilePage& page = *driver.window().workspace().open(flipped->path());
        connect(&page.document(), &Document::stateChanged, this, [&] { page.document().cancelScan(); });
        QVERIFY(await([&] { return page.showsTree(); }));
        page.reveal(flipped->tensor(damaged).mainName);
        const auto& banner = childOf<Banner>(childOf<TensorInspector>(page));
        QVERIFY(await([&] { return banner.headline() == "The values are damaged."; }));
        QCOMPARE(page.document().state(), Document::State::Stopped);
    }

    void goesToAnIndexAndCopies()
    {
        const WindowDriver driver;
        FilePage& page = driver.open(fixture("julia/flux_state_cpu.jld2"));
        const SharedManifest checkpoint = page.document().manifest();
        const char* path = "model_state/layers/2/weight";
        const Shape& shape = tensorAt(*checkpoint, path).shape();
        page.reveal(nodeAt(*checkpoint, path));
        QTest::keyClick(&driver.window(), Qt::Key_G, Qt::ControlModifier);
        auto& index = driver.awaitWidget<QLineEdit>("index");
        QTest::keyClicks(&index, "0, 0, 0, 0");
        QTest::keyClick(&index, Qt::Key_Return);
        QVERIFY(readOutOf(page).startsWith("Type an index from [1, 1, 1, 1] to"));
        index.setText("[1, 2, 1, 1]");
        QTest::keyClick(&index, Qt::Key_Return);

        auto& table = driver.awaitWidget<QTableView>();
        QTest::keyClick(&table, Qt::Key_Left, Qt::ShiftModifier);
        QTest::keyClick(&table, Qt::Key_C, Qt::ControlModifier);
        QVERIFY(await([] { return QApplication::clipboard()->text().contains(u'\t'); }));
        const QStringList copied = QApplication::clipboard()->text().split(u'\t');
        QCOMPARE(copied.size(), 2);
        QVERIFY(copied[1].toFloat() == numbersAt(*openCheckpoint(checkpoint->path()), path)[shape[2] * shape[3]]);
    }

    void scrollsThroughAnAxisOfAnyLength()
    {
        const Shape shape = {900'000'000};
        const WindowDriver driver;
        Document document(driver.engine(), writeLongVector(driver.scratch(), 900'000'000, 765'432'100, 42));
        connect(&document, &Document::stateChanged, this, [&] { document.cancelScan(); });
        QVERIFY(await([&] { return document.isReadable(); }));
        ValueTable values;
        auto& table = childOf<QTableView>(values);
        auto& model = childOf<ValueTableModel>(values);
        const QAbstractItemModelTester tester(&model);
        values.setTensor(ShownTensor::of(document.checkpoint(), TensorId{0}), Plane::of(shape, AxisOrder::RowMajor),
                         false);
        values.show();
        values.select({765'432'100});
        QVERIFY(await([&] { return table.currentIndex().data() == "42"; }));

        const std::uint64_t lastInFrame = model.cellAt(model.index(model.rowCount() - 1, 0)).row;
        table.scrollToBottom();
        QVERIFY(await([&] { return model.indexOfCell({lastInFrame + 1000, 0}).isValid(); }));
        QVERIFY(table.viewport()->rect().intersects(table.visualRect(model.indexOfCell({lastInFrame, 0}))));
        QVERIFY(awaitJobs());
    }
};

QTEST_MAIN(InspectorTest)
#include "tst_window_inspect.moc"
