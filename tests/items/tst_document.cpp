#include "model/engine/local_engine.h"
#include "model/items/common/background_jobs.h"
#include "model/items/file/document.h"
#include "tests/support/files.h"

#include <QFile>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

bool reaches(const Document& document, Document::State state)
{
    return QTest::qWaitFor([&] { return document.state() == state; }, 60'000);
}

} // namespace

class TestDocument : public QObject {
    Q_OBJECT

    std::unique_ptr<Engine> m_engine = makeLocalEngine(backgroundJobs());

private slots:
    void showsTheTreeAndThenTheValues()
    {
        const Document document(*m_engine, fixture("python/base.safetensors"));
        std::size_t scanned = 0;
        std::optional<Verdict> atOpening;
        connect(&document, &Document::opened, this, [&] { atOpening = document.diagnosis().verdict; });
        connect(&document, &Document::scanned, this, [&](std::span<const TensorId> ids) { scanned += ids.size(); });
        QVERIFY(reaches(document, Document::State::Finished));
        QCOMPARE(atOpening, Verdict::Unchecked);
        QCOMPARE(document.diagnosis().verdict, Verdict::Healthy);
        QCOMPARE(scanned, 14U);
    }

    void aCancelledScanResumes()
    {
        Document document(*m_engine, fixture("python/base.safetensors"));
        const auto cancelling = connect(&document, &Document::stateChanged, this, [&] { document.cancelScan(); });
        QVERIFY(reaches(document, Document::State::Stopped));
        QCOMPARE(document.diagnosis().verdict, Verdict::Unchecked);

        disconnect(cancelling);
        document.resumeScan();
        QVERIFY(reaches(document, Document::State::Finished));
        QCOMPARE(document.diagnosis().verdict, Verdict::Healthy);
    }

    void aChangedFileWaitsForAReload_data()
    {
        QTest::addColumn<bool>("deleted");
        QTest::newRow("cut") << false;
        QTest::newRow("deleted") << true;
    }

    void aChangedFileWaitsForAReload()
    {
        QFETCH(bool, deleted);
        const Scratch scratch;
        Document document(*m_engine, scratch.copyFixture("python/base.safetensors"));
        QVERIFY(reaches(document, Document::State::Finished));

        const QString path = QString::fromStdString(document.path());
        QVERIFY(deleted ? QFile::remove(path) : QFile::resize(path, 9000));
        QVERIFY(reaches(document, Document::State::ChangedOnDisk));
        QVERIFY(document.results().summaryOf(TensorId{13}));

        document.reload();
        QVERIFY(reaches(document, Document::State::Finished));
        QCOMPARE(document.diagnosis().verdict, deleted ? Verdict::Unsupported : Verdict::Corrupt);
        QVERIFY(!document.results().summaryOf(TensorId{13}));
    }
};

QTEST_GUILESS_MAIN(TestDocument)
#include "tst_document.moc"
