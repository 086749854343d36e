#include "app/browser/verdict_banner.h"
#include "app/browser/verify_flow.h"
#include "tests/support/checkpoints.h"
#include "tests/window/support/window_driver.h"
#include "views/gpu/gpu_selector.h"

#include <QAbstractItemModelTester>
#include <QAction>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

/// The stand-in worker, with two GPUs. Each time that it starts, it takes the fault that was last set.
gpu::WorkerOptions fakeGpus(const char* fault = "")
{
    qputenv("CKPT_FAKE_GPU_FAULT", fault);
    return {QCoreApplication::applicationDirPath().toStdString() + "/fake-gpu-worker"};
}

DeviceList& awaitGpus(const WindowDriver& driver)
{
    if (!awaitJobs())
        throw std::runtime_error("The search for GPUs does not end.");
    return childOf<DeviceList>(driver.window());
}

QString markAt(FilePage& page, std::string_view path)
{
    const Outline& outline = *page.parameters().outline();
    const RowId row = outline.rowOf(nodeAt(outline.checkpoint(), path));
    return page.parameters().indexOfRow(row, TreeColumn::Verified).data().toString();
}

} // namespace

class TestWindowGpu : public QObject {
    Q_OBJECT

private slots:
    void saysWhyItCannotVerify()
    {
        const WindowDriver driver(fakeGpus("no-driver"));
        awaitGpus(driver);
        FilePage& page = driver.openCopyOf("python/torch_zip_cuda2.pt");
        QVERIFY(!driver.action("verify").isEnabled());
        QVERIFY(driver.action("verify").toolTip().contains("No NVIDIA driver"));
        QVERIFY(!childOf<GpuSelector>(driver.window()).isEnabled());
        QVERIFY(page.verdict().detail().startsWith("Saved on cuda:2, and this machine has no NVIDIA GPU."));
        saveScreenshots(driver.window(), "gpu-none");

        driver.trigger("exportToCpu");
        QVERIFY(page.exports().isVisible() && !page.verdict().isVisible());
        driver.click("dismiss");
        QVERIFY(page.verdict().isVisible() && !page.exports().isVisible());
    }

    void remembersTheChosenGpu()
    {
        WindowDriver driver(fakeGpus());
        {
            const QAbstractItemModelTester tester(&childOf<DeviceList>(driver.window()));
            DeviceList& devices = awaitGpus(driver);
            QTest::keyClick(&childOf<GpuSelector>(driver.window()), Qt::Key_Down);
            QVERIFY(!devices.index(1).data().toString().contains("free"));
            devices.refresh();
            QVERIFY(await([&] { return devices.index(1).data().toString().contains("free"); }));
        }
        driver.restart();
        QCOMPARE(awaitGpus(driver).chosen(), 1);
        QCOMPARE(childOf<GpuSelector>(driver.window()).currentIndex(), 1);
    }

    void verifiesAndExportsToTheChosenGpu()
    {
        const WindowDriver driver(fakeGpus());
        awaitGpus(driver).choose(1);
        FilePage& page = driver.openCopyOf("python/torch_zip_cuda2.pt");
        const auto& flow = childOf<VerifyFlow>(page);
        QVERIFY(page.verdict().detail().startsWith("Saved on cuda:2, and this machine has 2 GPUs."));

        driver.select("conv");
        driver.trigger("verifySelection");
        QVERIFY(awaitJobs());
        QCOMPARE(markAt(page, "conv.weight"), "passed");
        QCOMPARE(markAt(page, "norm.weight"), "");

        driver.trigger("verify");
        QVERIFY(awaitJobs());
        QCOMPARE(markAt(page, "norm.weight"), "passed");
        QVERIFY(flow.headline().contains("arrived intact on cuda:1"));
        QVERIFY(flow.detail().contains("would fit"));
        saveScreenshots(driver.window(), "gpu-verified");

        driver.click("exportToGpu");
        QVERIFY(awaitJobs());
        QCOMPARE(deviceNames(*openCheckpoint(driver.scratch().path("torch_zip_cuda2.cuda1.pt"))), Names{"cuda:1"});
    }

    void outlivesAWorkerThatFails()
    {
        const WindowDriver driver(fakeGpus());
        awaitGpus(driver);
        FilePage& page = driver.openCopyOf("python/base.safetensors");
        const auto& flow = childOf<VerifyFlow>(page);
        QVERIFY(flow.isHidden());
        const auto verifyWith = [&](const char* fault) {
            qputenv("CKPT_FAKE_GPU_FAULT", fault);
            driver.trigger("verify");
            return awaitJobs() ? flow.headline() + flow.detail() : QString();
        };
        QVERIFY(verifyWith("die").contains("died"));
        QCOMPARE(markAt(page, "conv.weight"), "not checked");
        QVERIFY(verifyWith("flip-on-device").contains("1 failed"));

        qputenv("CKPT_FAKE_GPU_FAULT", "hang");
        driver.trigger("verify");
        QVERIFY(!driver.action("verify").isEnabled());
        driver.trigger("cancelVerification");
        QVERIFY(awaitJobs());
        QVERIFY(driver.action("verify").isEnabled());
    }
};

QTEST_MAIN(TestWindowGpu)
#include "tst_window_gpu.moc"
