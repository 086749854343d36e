#include "tests/fuzz/targets.h"
#include "tests/support/files.h"

#include <QDirIterator>
#include <QTest>

using namespace ckpt::test;

/// The seeds are the fixtures, among them all that the fuzzer has found. This needs no libFuzzer.
class TestFuzzSeeds : public QObject {
    Q_OBJECT

private slots:
    void replays_data()
    {
        QTest::addColumn<QString>("target");
        for (const std::string& target : fuzzTargets())
            QTest::newRow(target.c_str()) << QString::fromStdString(target);
    }

    void replays()
    {
        QFETCH(const QString, target);
        const Scratch scratch;
        scratch.copyFixture("python/base_sharded-00001-of-00002.safetensors");
        scratch.copyFixture("python/base_sharded-00002-of-00002.safetensors");
        scratch.write("fuzz-input.data-00000-of-00001", readFile(fixture("protobuf/run/ckpt-2.data-00000-of-00001")));
        QVERIFY(QDir::setCurrent(QString::fromStdString(scratch.folder())));

        int replayed = 0;
        for (QDirIterator seeds(QString::fromStdString(fixtureRoot()), QDir::Files, QDirIterator::Subdirectories);
             seeds.hasNext();) {
            const std::string seed = seeds.next().toStdString();
            try {
                replayed += seed.find("/files/") != std::string::npos && fuzzOne(target.toStdString(), readFile(seed));
            } catch (const std::exception& error) {
                QFAIL((seed + ": " + error.what()).c_str());
            }
        }
        QVERIFY2(replayed > 0, "No fixture is a seed for this target.");
    }
};

QTEST_APPLESS_MAIN(TestFuzzSeeds)
#include "tst_fuzz_seeds.moc"
