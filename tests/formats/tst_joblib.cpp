#include "model/analysis/roles/roles.h"
#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/scan/scan.h"
#include "model/core/text.h"
#include "model/export/export.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"
#include "tests/support/ramp.h"

#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

Bytes bytesOfFixture(const std::string& name)
{
    return readFile(fixture("joblib/" + name));
}

std::size_t offsetOf(const Bytes& bytes, std::string_view part)
{
    return asText(bytes).find(part);
}

Names problemsOf(const Checkpoint& file)
{
    return problemCodes(diagnose(file, scanAll(file)).findings);
}

void compareVariety(const Checkpoint& file, const std::string& top = "")
{
    QCOMPARE(problemsOf(file), Names());
    QCOMPARE(numbersAt(file, top + "first"), ramp(180));
    QCOMPARE(numbersAt(file, top + "objects/1/inner"), ramp(3));
    QCOMPARE(numbersAt(file, top + "fortran"), ramp(6));
    QCOMPARE(numbersAt(file, top + "scalar"), Numbers{2.5});
    QCOMPARE(tensorAt(file, top + "empty").shape(), (Shape{0, 4}));
    QVERIFY(contains(valueTextAt(file, top + "labels"), "yes"));
    QCOMPARE(numbersAt(file, top + "records/flag"), ramp(6));
    QCOMPARE(numbersAt(file, top + "records/score"), ramp(6));
    QCOMPARE(numbersAt(file, top + "records/pair"), ramp(12));
    QCOMPARE(tensorAt(file, top + "records/pair").shape(), (Shape{2, 3, 2}));
    QVERIFY(contains(valueTextAt(file, top + "records/label"), "ab"));
    QCOMPARE(numbersAt(file, top + "last"), ramp(300));
}

SharedCheckpoint exported(const std::string& source, const ExportRequest& request)
{
    Export(openCheckpoint(source), request).run();
    return openCheckpoint(request.target);
}

} // namespace

/// Also Paddle's pickles, NumPy arrays in a row, and checkpoints in archives.
class TestJoblib : public QObject {
    Q_OBJECT

private slots:
    void readsEveryKindOfArray_data()
    {
        QTest::addColumn<bool>("hasChecksum");
        for (const char* name : {"plain", "unpadded", "protocol1", "lzma", "lz4"})
            QTest::newRow(name) << false;
        for (const char* name : {"zlib", "gzip", "bz2", "xz"})
            QTest::newRow(name) << true;
    }

    void readsEveryKindOfArray()
    {
        QFETCH(bool, hasChecksum);
        const SharedCheckpoint file = readBytes(bytesOfFixture(QTest::currentDataTag() + std::string(".joblib")));
        QCOMPARE(file->format().id, "joblib");
        QCOMPARE(file->format().checksumsValues, hasChecksum);
        compareVariety(*file);
    }

    void keepsItsFormatInAnEdit_data() { readsEveryKindOfArray_data(); }

    void keepsItsFormatInAnEdit()
    {
        const Scratch scratch;
        const SharedCheckpoint file = exported(fixture("joblib/" + std::string(QTest::currentDataTag()) + ".joblib"),
                                               {.target = scratch.path("new.joblib"), .settings = {{"epoch", "8"}}});
        QCOMPARE(file->format().id, "joblib");
        QCOMPARE(valueTextAt(*file, "epoch"), "8");
        compareVariety(*file);
    }

    void agreesWithTheFrameworks()
    {
        QFile text(QString::fromStdString(fixtureRoot() + "/joblib/values.json"));
        QVERIFY(text.open(QIODevice::ReadOnly));
        const QJsonObject files = QJsonDocument::fromJson(text.readAll()).object();
        QVERIFY(!files.isEmpty());
        for (const QString& name : files.keys()) {
            const SharedCheckpoint file = readBytes(bytesOfFixture(name.toStdString()));
            QCOMPARE(problemsOf(*file), Names());
            for (const QString& path : files[name].toObject().keys()) {
                Numbers expected;
                for (const auto& number : files[name][path].toArray())
                    expected.push_back(number.toDouble());
                QCOMPARE(numbersAt(*file, path.toStdString()), expected);
            }
        }
    }

    void completesACutFileFromItsTwin_data()
    {
        QTest::addColumn<int>("lost");
        QTest::newRow("plain.joblib") << 3300;
        QTest::newRow("zlib.joblib") << 300;
    }

    void completesACutFileFromItsTwin()
    {
        QFETCH(int, lost);
        const Scratch scratch;
        const Bytes whole = bytesOfFixture(QTest::currentDataTag());
        const std::string cut = scratch.write("cut.joblib", ByteSpan(whole).first(whole.size() - lost));
        QCOMPARE(problemsOf(*openCheckpoint(cut)), Names{"truncated"});
        const SharedCheckpoint file =
            exported(cut, {.target = scratch.path("new.joblib"), .donor = fixture("joblib/twin.joblib")});
        QCOMPARE(numbersAt(*file, "first"), ramp(180));
        QCOMPARE(numbersAt(*file, "last"), ramp(300, 1000));
    }

    void writesNoHalfOfAnArray()
    {
        const Scratch scratch;
        const Bytes whole = bytesOfFixture("plain.joblib");
        const auto salvagedBefore = [&](std::string_view part) {
            const std::string cut = scratch.write("cut.joblib", ByteSpan(whole).first(offsetOf(whole, part)));
            return exported(cut, {.target = scratch.path("new.joblib"), .dropLost = true, .replaceTarget = true});
        };
        const SharedCheckpoint inObjects = salvagedBefore("cat");
        QCOMPARE(inObjects->children(nodeAt(*inObjects, "objects")).size(), 2U);
        QVERIFY(!salvagedBefore({"y\0\0\0e", 5})->childNamed(rootNode, "labels"));
    }

    void trustsNoValueBehindAWrongChecksum()
    {
        Bytes bytes = bytesOfFixture("zlib.joblib");
        bytes.back() ^= std::byte{1};
        const SharedCheckpoint file = readBytes(bytes);
        QCOMPARE(problemsOf(*file), Names{"malformed"});
        QCOMPARE(tensorAt(*file, "first").status, TensorStatus::Corrupt);
    }

    void saysThatABlockWasCut()
    {
        const Bytes bytes = bytesOfFixture("bz2.joblib");
        QCOMPARE(problemsOf(*readBytes(ByteSpan(bytes).first(1000))), Names{"truncated"});
    }

    void readsStreamsInARow()
    {
        const std::string once(asText(bytesOfFixture("gzip.joblib")));
        compareVariety(*readBytes(asBytes(once + once)), "1/");
    }

    void givesPaddlesStateItsRole()
    {
        const SharedCheckpoint state = readBytes(bytesOfFixture("adam.pdopt"));
        QCOMPARE(state->format().id, "paddle");
        QCOMPARE(Roles(*state).of(tensorIdAt(*state, "linear_0.w_0_moment1_0")), Role::Optimizer);
        const SharedCheckpoint nested = readBytes(bytesOfFixture("nested.pd"));
        QCOMPARE(Roles(*nested).of(tensorIdAt(*nested, "opt/linear_0.w_0_moment1_0")), Role::Optimizer);
        QCOMPARE(Roles(*nested).of(tensorIdAt(*nested, "model/weight")), Role::Parameter);
    }

    void keepsPaddlesTableInStep()
    {
        const Scratch scratch;
        const SharedCheckpoint file = exported(fixture("joblib/bfloat16.pdparams"),
                                               {.target = scratch.path("new.pdparams"), .excluded = {"bias"}});
        const NodeId table = nodeAt(*file, "StructuredToParameterName@@");
        QCOMPARE(file->node(table).role, NodeRole::Metadata);
        QCOMPARE(file->children(table).size(), 1U);
        QCOMPARE(file->valueAt(file->children(table).front()).text, "linear_0.w_0");
    }

    void keepsBFloat16WithoutTheTable()
    {
        const Scratch scratch;
        const Bytes whole = bytesOfFixture("bfloat16.pdparams");
        const std::string cut = scratch.write("cut.pdparams", ByteSpan(whole).first(offsetOf(whole, "bias") + 30));
        const SharedCheckpoint file = exported(cut, {.target = scratch.path("new.pkl"), .dropLost = true});
        QCOMPARE(tensorAt(*file, "weight").dtype(), DType::BFloat16);
    }

    void readsArraysInARow()
    {
        const Bytes whole = bytesOfFixture("several.npy");
        const SharedCheckpoint file = readBytes(whole);
        QCOMPARE(tensorPaths(*file), (Names{"0", "1", "2/w", "3"}));
        QCOMPARE(numbersAt(*file, "2/w"), ramp(4));
        QCOMPARE(numbersAt(*file, "3"), ramp(50));

        const SharedCheckpoint cut = readBytes(ByteSpan(whole).first(asText(whole).rfind("NUMPY") + 2));
        QCOMPARE(std::ranges::count(problemsOf(*cut), "truncated"), 1);
        QCOMPARE(numbersAt(*cut, "0"), ramp(6));
    }

    void opensAMemberWhereItLies()
    {
        const SharedCheckpoint alone = openFixture("python/torch_tied_and_views.pt");
        const SharedCheckpoint file = openFixture("joblib/model.nemo");
        QCOMPARE(file->format().id, alone->format().id);
        QCOMPARE(tensorPaths(*file), tensorPaths(*alone));
        QCOMPARE(file->tensorIds().size(), alone->tensorIds().size());
        for (const std::string& path : tensorPaths(*alone))
            QCOMPARE(numbersAt(*file, path), numbersAt(*alone, path));
        const Storage storage = file->storage(StorageId{0});
        QCOMPARE(file->file(FileId{0}).read(storage.extent->range), storage.bytes->read({0, storage.size}));
        compareVariety(*openFixture("joblib/stored.zip"));
    }

    void movesAMemberToTheCpu()
    {
        const Scratch scratch;
        const SharedCheckpoint source = openFixture("joblib/gpu.nemo");
        QVERIFY(!source->devices().empty());
        const SharedCheckpoint file = exported(source->path(), {.target = scratch.path("cpu.nemo")});
        QCOMPARE(deviceNames(*file), Names());
        QCOMPARE(tensorPaths(*file), tensorPaths(*source));
        QVERIFY(contains(asText(readFile(file->path())), "lr: 0.1"));
    }

    void givesEachOfSeveralMembersAGroup()
    {
        for (const char* name : {"joblib/pax.tar", "joblib/gnu.tar"}) {
            const SharedCheckpoint file = openFixture(name);
            compareVariety(*file, "a.joblib/");
            QCOMPARE(file->node(file->children(rootNode).back()).name.text.size(), 127U);
        }
    }

    void leavesACompressedMemberWrapped() { QCOMPARE(problemsOf(*openFixture("joblib/mixed.zip")), Names{"wrapped"}); }

    void findsDamageOfTheArchive()
    {
        const Bytes tar = bytesOfFixture("gnu.tar");
        const SharedCheckpoint cut = readBytes(ByteSpan(tar).first(4000));
        QCOMPARE(problemsOf(*cut), Names{"truncated"});
        QCOMPARE(numbersAt(*cut, "first"), ramp(180));
        QCOMPARE(tensorAt(*cut, "last").status, TensorStatus::Corrupt);

        Bytes zip = bytesOfFixture("stored.zip");
        zip[4000] ^= std::byte{1};
        QCOMPARE(problemsOf(*readBytes(zip)), Names{"checksum-mismatch"});
    }
};

QTEST_APPLESS_MAIN(TestJoblib)
#include "tst_joblib.moc"
